package toolchain

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// scriptPart is installed by a shell script that gets the folder as $1, and counts its runs in $1.runs.
func scriptPart(dir, script string) part {
	return part{
		title: "the part", dir: dir, programs: []string{"program"}, installers: []string{"sh"},
		install: func(ctx context.Context, j job) error {
			return j.run(ctx, "/", nil, "-c", `echo >> "$1.runs"; mkdir "$1" && cd "$1" && `+script, "sh", j.dir)
		},
	}
}

func runs(t *testing.T, dir string) int {
	t.Helper()
	content, err := os.ReadFile(dir + ".runs")
	require.NoError(t, err)
	return len(content)
}

func partPath(t *testing.T) string {
	t.Setenv("SUDO_UID", "")
	return filepath.Join(t.TempDir(), "a cache", "part")
}

func TestManyAtOnceInstallOnce(t *testing.T) {
	p := scriptPart(partPath(t), "touch program")
	var group errgroup.Group
	for range 6 {
		group.Go(func() error {
			if err := p.ensure(t.Context(), io.Discard); err != nil {
				return err
			}
			return p.lacks("program")
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, 1, runs(t, p.dir))
}

func TestAnInterruptedInstallStartsAfresh(t *testing.T) {
	dir := partPath(t)
	slow := scriptPart(dir, "touch program half && exec sleep 600")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := make(chan error, 1)
	go func() { done <- slow.ensure(ctx, io.Discard) }()
	require.Eventually(t, func() bool { return slow.lacks("half") == nil }, time.Minute, 5*time.Millisecond)
	interrupt()
	require.ErrorIs(t, <-done, context.Canceled)
	require.False(t, slow.installed())

	require.NoError(t, scriptPart(dir, "touch program").ensure(t.Context(), io.Discard))
	assert.NoFileExists(t, filepath.Join(dir, "half"))
}

func TestADeletedProgramIsInstalledAgain(t *testing.T) {
	p := scriptPart(partPath(t), "touch program")
	require.NoError(t, p.ensure(t.Context(), io.Discard))
	var progress bytes.Buffer
	require.NoError(t, p.ensure(t.Context(), &progress))
	require.Empty(t, progress.String())

	require.NoError(t, os.Remove(filepath.Join(p.dir, "program")))
	require.NoError(t, p.ensure(t.Context(), &progress))
	assert.Equal(t, "setup: installing the part with sh\n", progress.String())
	assert.Equal(t, 2, runs(t, p.dir))
}

func TestAMovedCacheIsInstalledAgain(t *testing.T) {
	p, moved := scriptPart(partPath(t), "touch program"), scriptPart(filepath.Join(t.TempDir(), "part"), "touch program")
	require.NoError(t, p.ensure(t.Context(), io.Discard))
	require.NoError(t, os.Rename(p.dir, moved.dir))
	require.NoError(t, moved.ensure(t.Context(), io.Discard))
	assert.Equal(t, 1, runs(t, moved.dir))
	assert.True(t, moved.installed())
}

func TestAFailedInstallSaysWhy(t *testing.T) {
	for script, want := range map[string]string{
		"touch program; echo no route to the channel; exit 1": "no route to the channel",
		"true": "sh succeeded, but",
	} {
		p := scriptPart(partPath(t), script)
		require.ErrorContains(t, p.ensure(t.Context(), io.Discard), want)
		assert.False(t, p.installed())
	}
}

func TestAnInstallerIsNeededOnlyWhileItsPartIsMissing(t *testing.T) {
	p := scriptPart(partPath(t), "touch program")
	without := p
	without.installers, without.remedy = []string{"no-such-installer", ""}, "get it"
	require.EqualError(t, without.prerequisite(), "get it")
	require.NoError(t, p.ensure(t.Context(), io.Discard))
	assert.NoError(t, without.prerequisite())
}

func TestEnsureGivesOneLineForAMissingInstaller(t *testing.T) {
	t.Setenv("ASSAY_CACHE", t.TempDir())
	for _, variable := range []string{"PATH", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(variable, "")
	}
	_, err := Ensure(t.Context(), io.Discard)
	require.Error(t, err)
	assert.Regexp(t, `^micromamba is missing: install`, err.Error())
	for line := range strings.Lines(err.Error()) {
		assert.Regexp(t, `^(micromamba|go|nft) is missing: install`, line)
	}
}

func TestPinsAreExact(t *testing.T) {
	require.NotEmpty(t, condaPackages(labPins))
	for _, pin := range condaPackages(labPins + kubernetesPins + mongodbPins + mongodb7Pins + mongoToolsPins + seaweedPins + postgresPins + rendererPins) {
		assert.Regexp(t, `^[\w-]+=[\w.]+=\w+$`, pin)
	}
	for _, program := range goPrograms {
		assert.Contains(t, programsMod, "\t"+program.pkg+"\n", "the module's tool list keeps its requirements")
	}
}
