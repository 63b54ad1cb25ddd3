// Command devtool does the work behind the make targets that a shell would do badly. It is built into
// bin/tools, and is no part of a release.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"with-lab":     withLab,
	"defect-image": defectImage,
	"defects":      matrix,
	"reproduce":    reproduce,
	"bench":        bench,
	"dist":         dist,
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "devtool is run by the Makefile")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

// inRepo returns a path in the checkout that this program was built in.
func inRepo(parts ...string) string {
	self, err := os.Executable()
	if err != nil {
		panic(err) // Linux always knows
	}
	return filepath.Join(append([]string{filepath.Dir(self), "..", ".."}, parts...)...)
}

// command returns a process that shares this one's output, and is interrupted rather than killed so
// that it can clean up.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func need(args []string, n int, usage string) error {
	if len(args) < n {
		return errors.New("give " + usage)
	}
	return nil
}
