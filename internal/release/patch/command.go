package patch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// shownLines is how much of a program's output an error quotes.
const shownLines = 40

// tool runs one program in one folder.
type tool struct {
	name, dir string
	env       []string
}

// run returns the program's standard output, also when it fails.
func (t tool) run(ctx context.Context, stdin []byte, args ...string) (string, error) {
	var out, said bytes.Buffer
	cmd := exec.CommandContext(ctx, t.name, args...)
	cmd.Dir, cmd.Env = t.dir, append(slices.Clone(t.env), "PWD="+t.dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &out, &said
	// An interrupt must end the compilers and tests that go has started, too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return out.String(), fmt.Errorf("%s %s: %w%s", t.name, args[0], err, quoted(said.String()))
	}
	return out.String(), nil
}

// quoted sets the end of some output under a message.
func quoted(output string) string {
	if output = strings.TrimRight(output, "\n"); output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	if len(lines) > shownLines {
		lines = append([]string{"..."}, lines[len(lines)-shownLines:]...)
	}
	return "\n    " + strings.Join(lines, "\n    ")
}

// inherited is this process's environment without the named variables, and without those that would
// point git at another repository, as inside a hook.
func inherited(except ...string) []string {
	except = append(except, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(except, name)
	})
}
