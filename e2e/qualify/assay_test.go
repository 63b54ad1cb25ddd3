//go:build e2e

// Package qualify_test runs assay as its users do.
package qualify_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func binDir(t *testing.T) string {
	dir, err := filepath.Abs("../../bin")
	require.NoError(t, err)
	return dir
}

func assay(t *testing.T) string { return filepath.Join(binDir(t), "assay") }

func sharedLab(t *testing.T) string {
	name := os.Getenv("ASSAY_TEST_LAB")
	require.NotEmpty(t, name, "run this with 'make e2e'")
	return name
}

// process is a running assay whose progress can be waited on.
type process struct {
	*exec.Cmd
	t        *testing.T
	progress *bufio.Scanner
	printed  bytes.Buffer
	// said is all of the progress that has been read.
	said bytes.Buffer
}

func start(t *testing.T, name string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), name, args...), t: t}
	p.Stdout = &p.printed
	stderr, err := p.StderrPipe()
	require.NoError(t, err)
	p.progress = bufio.NewScanner(io.TeeReader(stderr, io.MultiWriter(t.Output(), &p.said)))
	require.NoError(t, p.Start())
	return p
}

func (p *process) awaitStep(step string) {
	for p.progress.Scan() {
		if strings.HasSuffix(p.progress.Text(), step) {
			return
		}
	}
	require.FailNow(p.t, "assay ended before the step "+step, "exit code %d", p.exitCode())
}

func (p *process) exitCode() int {
	for p.progress.Scan() {
		continue // the tee logs it
	}
	_ = p.Wait()
	p.t.Log(p.printed.String())
	return p.ProcessState.ExitCode()
}

func intact(t *testing.T, dir string) evidence.Verification {
	v, err := evidence.Verify(dir)
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	return v
}

func checkOf(t *testing.T, s evidence.Scenario, id string) evidence.Check {
	i := slices.IndexFunc(s.Checks, func(c evidence.Check) bool { return c.ID == id })
	require.GreaterOrEqual(t, i, 0, "%s has no check %s", s.Scenario, id)
	return s.Checks[i]
}
