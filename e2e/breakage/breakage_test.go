//go:build slow

package breakage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

const underWay = "standalone: write and read"

func TestASignalInEachPhase(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"SIGINT": syscall.SIGINT, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			for _, step := range []string{"prepare tools and images", "start the lab", "install the operator", underWay, "pause the primary", "clean up", "stop the lab"} {
				t.Run(step, func(t *testing.T) { s.interrupt(t, step, signal) })
			}
		})
	}
}

func (s *site) interrupt(t *testing.T, step string, signal syscall.Signal) {
	pauses, scenario := step == "pause the primary", "standalone"
	if pauses {
		scenario = "scaling"
	}
	r := s.start(t, scenario)
	if r.reach(step); pauses {
		s.awaitPause(t)
	}
	require.NoError(t, r.Process.Signal(signal))
	code, verdicts := r.exitCode(), s.audit(t)
	switch {
	case signal == syscall.SIGKILL:
		require.Equal(t, -1, code)
		require.Empty(t, verdicts)
	case step == "prepare tools and images":
		require.Equal(t, 130, code)
		require.Subset(t, []evidence.Verdict{evidence.Inconclusive}, verdicts, "the attempt may not have begun")
	case step == "stop the lab":
		require.Zero(t, code, "the signal came too late to cut anything short")
		require.Equal(t, []evidence.Verdict{evidence.Pass}, verdicts)
	default:
		require.Equal(t, 130, code)
		require.Equal(t, []evidence.Verdict{evidence.Inconclusive}, verdicts)
	}
	s.works(t)
}

func TestAPartOfTheClusterDies(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, program := range []string{"etcd", "kube-apiserver", "assay-lab-node"} {
		t.Run(program, func(t *testing.T) {
			r := s.start(t, "standalone")
			r.reach(underWay)
			require.NoError(t, syscall.Kill(s.labProcess(t, program), syscall.SIGKILL))
			require.Equal(t, 3, r.exitCode())
			require.Equal(t, []evidence.Verdict{evidence.Inconclusive}, s.audit(t))
			s.works(t)
		})
	}
}

func TestADiskFills(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]string{"scratch": "3g", "out": "32m"} {
		t.Run(name, func(t *testing.T) {
			s := emptySite(t)
			dir := map[string]string{"scratch": s.scratch, "out": s.out}[name]
			// The make target gives the tests a mount namespace of their own.
			require.NoError(t, syscall.Mount(name, dir, "tmpfs", 0, "size="+size))
			defer func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) }()
			s.works(t)

			r := s.start(t, "standalone")
			r.reach(underWay)
			// Writing gigabytes could take longer than the rest of the run, so the disk shrinks first.
			var disk syscall.Statfs_t
			require.NoError(t, syscall.Statfs(dir, &disk))
			blocks := min(disk.Blocks, disk.Blocks-disk.Bfree+uint64(64<<20/disk.Bsize))
			require.NoError(t, syscall.Mount(name, dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", blocks)))
			filler, err := os.Create(filepath.Join(dir, "filler"))
			require.NoError(t, err)
			for block := make([]byte, 1<<20); err == nil; {
				_, err = filler.Write(block)
			}
			require.ErrorIs(t, err, syscall.ENOSPC)
			require.Equal(t, 3, r.exitCode())
			require.Equal(t, []evidence.Verdict{evidence.Inconclusive}, s.audit(t))
			require.NoError(t, filler.Close())
			require.NoError(t, os.Remove(filler.Name()))
			require.NoError(t, syscall.Mount(name, dir, "tmpfs", syscall.MS_REMOUNT, "size="+size))
			s.works(t)
		})
	}
}

func TestTwoAtOnceIntoOneFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second := s.start(t, "standalone"), s.start(t, "standalone")
	require.Zero(t, first.exitCode())
	require.Zero(t, second.exitCode())
	require.Equal(t, []evidence.Verdict{evidence.Pass, evidence.Pass}, s.audit(t))
	s.works(t)
}
