//go:build slow

// Package breakage_test breaks runs in every way that a user might, each with a lab of its own.
package breakage_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/verify"
)

const (
	patience = 3 * time.Minute
	tick     = 50 * time.Millisecond
	// marker is in the environment of an assay, and the scratch folder in that of its lab's own processes.
	marker = "ASSAY_TEST_SCRATCH="
)

// site is the folders that a user's runs share.
type site struct {
	out, scratch string
	// sealed are the runs that ended, with their verdicts.
	sealed map[string]evidence.Verdict
}

func emptySite(t *testing.T) *site {
	return &site{out: t.TempDir(), scratch: t.TempDir(), sealed: map[string]evidence.Verdict{}}
}

// newSite has a passed run, which is the earlier evidence.
func newSite(t *testing.T) *site {
	s := emptySite(t)
	s.works(t)
	return s
}

type run struct {
	*exec.Cmd
	t        *testing.T
	progress *bufio.Scanner
}

func (s *site) start(t *testing.T, args ...string) *run {
	args = append([]string{"run", "--out", s.out, "--scratch", s.scratch, "--min-scratch", "2Gi"}, args...)
	r := &run{t: t, Cmd: exec.CommandContext(t.Context(), "../../bin/assay", args...)}
	r.Env, r.Stdout = append(os.Environ(), marker+s.scratch), t.Output()
	stderr, err := r.StderrPipe()
	require.NoError(t, err)
	r.progress = bufio.NewScanner(io.TeeReader(stderr, t.Output()))
	require.NoError(t, r.Start())
	return r
}

func (r *run) reach(step string) {
	for r.progress.Scan() {
		if strings.HasSuffix(r.progress.Text(), step) {
			return
		}
	}
	require.FailNow(r.t, "assay ended before the step "+step, "exit code %d", r.exitCode())
}

func (r *run) exitCode() int {
	for r.progress.Scan() {
		continue // the tee logs it
	}
	_ = r.Wait()
	return r.ProcessState.ExitCode()
}

// audit requires the earlier evidence to be as it was, and returns the verdicts of the new.
func (s *site) audit(t *testing.T) (verdicts []evidence.Verdict) {
	runs, err := filepath.Glob(filepath.Join(s.out, "2*"))
	require.NoError(t, err)
	for dir := range s.sealed {
		require.Contains(t, runs, dir)
	}
	for _, dir := range runs {
		v, err := verify.Run(dir)
		require.NoError(t, err)
		was, known := s.sealed[dir]
		if !known && strings.Contains(fmt.Sprint(v.Damage), "never finished") {
			continue
		}
		require.Empty(t, v.Damage, dir)
		if s.sealed[dir] = v.Run.Verdict; known {
			require.Equal(t, was, v.Run.Verdict, dir)
		} else {
			verdicts = append(verdicts, v.Run.Verdict)
		}
	}
	return verdicts
}

// works requires that nothing is left of earlier runs, and that the next passes.
func (s *site) works(t *testing.T) {
	s.awaitNothingLeft(t)
	require.Zero(t, s.start(t, "standalone").exitCode())
	require.Equal(t, []evidence.Verdict{evidence.Pass}, s.audit(t))
}

// awaitNothingLeft relies on a lab's folder going only after its cgroups, which no process may then be in.
func (s *site) awaitNothingLeft(t *testing.T) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		files, err := os.ReadDir(s.scratch)
		require.NoError(c, err)
		assert.Empty(c, files)
		assert.Empty(c, processes("environ", s.scratch))
	}, patience, tick)
}

// lab is the name of the running lab's folder, and of its cgroups.
func (s *site) lab(t *testing.T) string {
	dirs, err := filepath.Glob(filepath.Join(s.scratch, "assay-lab-*"))
	require.NoError(t, err)
	require.Len(t, dirs, 1)
	return filepath.Base(dirs[0])
}

// labProcess finds a program among those of the site's own lab.
func (s *site) labProcess(t *testing.T, program string) int {
	pids := processes("cgroup", s.lab(t))
	i := slices.IndexFunc(pids, func(pid int) bool {
		path, _, _ := strings.Cut(procFile(pid, "cmdline"), "\x00")
		return filepath.Base(path) == program
	})
	require.GreaterOrEqual(t, i, 0, "the lab has no process %s", program)
	return pids[i]
}

// awaitPause returns once a container of the lab is frozen.
func (s *site) awaitPause(t *testing.T) {
	lab := s.lab(t)
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(processes("cgroup", lab), func(pid int) bool { return frozen(procFile(pid, "cgroup")) })
	}, patience, tick)
}

func frozen(membership string) bool {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		v1, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", fields[1], fields[2], "freezer.state"))
		v2, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", fields[2], "cgroup.events"))
		if string(v1) == "FROZEN\n" || strings.Contains(string(v2), "frozen 1") {
			return true
		}
	}
	return false
}

// processes returns those that have a text in one of their files under /proc.
func processes(file, text string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.Contains(procFile(pid, file), text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}
