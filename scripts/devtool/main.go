// Command devtool does the work behind the make targets that a shell would do badly. It is built into
// bin/tools, and is no part of a release.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"with-lab":       withLab,
	"defect-images":  defectImages,
	"defects":        matrix,
	"reproduce":      reproduce,
	"bench":          bench,
	"previous":       previousRelease,
	"released":       releasedPrograms,
	"dist":           dist,
	"audit-programs": auditPrograms,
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

// outcome is what one 'assay run' gave.
type outcome struct {
	run.Result
	state *os.ProcessState
	wall  time.Duration
}

func (o outcome) summary() string { return report.Summary(o.Dir, o.Run, o.Scenarios) }

// assay runs the program that users run. An error means that it left no evidence.
func assay(ctx context.Context, progress io.Writer, verb string, args ...string) (outcome, error) {
	return runProgram(ctx, inRepo("bin", "assay"), progress, verb, args...)
}

func runProgram(ctx context.Context, program string, progress io.Writer, verb string, args ...string) (outcome, error) {
	var out, said bytes.Buffer
	cmd := command(ctx, program, append([]string{verb, "-o", "json"}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, io.MultiWriter(progress, &said)
	began := time.Now()
	err := cmd.Run()
	o := outcome{state: cmd.ProcessState, wall: time.Since(began)}
	if out.Len() == 0 {
		return o, fmt.Errorf("assay %s left no evidence: %w\n%s", verb, err, said.Bytes())
	}
	return o, json.Unmarshal(out.Bytes(), &o.Result)
}
