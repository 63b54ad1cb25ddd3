package image

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// dynamicProgram is small, and linked against the C library on any host that can run the lab.
const dynamicProgram = "/bin/sh"

func newStore(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	return s
}

// operatorIn makes a folder with an assay-operator whose content ends in suffix.
func operatorIn(t *testing.T, suffix string, mode os.FileMode) Sources {
	t.Helper()
	content, err := os.ReadFile(dynamicProgram)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "assay-operator"), append(content, suffix...), mode))
	return Sources{BinDir: dir}
}

func builtin(t *testing.T, s *Store, from Sources) Pin {
	t.Helper()
	pin, err := s.Builtin(t.Context(), Operator, from)
	require.NoError(t, err)
	return pin
}

func TestDigestsDependOnContentAlone(t *testing.T) {
	first := builtin(t, newStore(t), operatorIn(t, "a", 0o755))

	elsewhere := operatorIn(t, "a", 0o700)
	require.NoError(t, os.Chtimes(filepath.Join(elsewhere.BinDir, "assay-operator"), time.Now(), time.Unix(1e9, 0)))
	assert.Equal(t, first, builtin(t, newStore(t), elsewhere))
	assert.NotEqual(t, first.Manifest, builtin(t, newStore(t), operatorIn(t, "b", 0o755)).Manifest)
}

func TestBuiltinHoldsTheProgramAndItsLibraries(t *testing.T) {
	s := newStore(t)
	img := pull(t, s, builtin(t, s, operatorIn(t, "", 0o755)))
	require.NoError(t, validate.Image(img, validate.Fast))
	config, err := img.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, []string{"/assay-operator"}, config.Config.Entrypoint)
	assert.Equal(t, nonRoot, config.Config.User)

	modes := map[string]int64{}
	content := mutate.Extract(img)
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			break
		}
		modes[filepath.Base(header.Name)] = header.Mode
	}
	assert.Subset(t, modes, map[string]int64{"tmp": 0o1777, "assay-operator": 0o755, "libc.so.6": 0o755, "ld-linux-x86-64.so.2": 0o755})
}

func TestAnImageOfAStaticProgramCanHostACgoHelper(t *testing.T) {
	var r recipe
	require.NoError(t, r.hostHelper())
	var names []string
	for path := range r.Files {
		names = append(names, filepath.Base(path))
	}
	assert.Subset(t, names, []string{"ld-linux-x86-64.so.2", "libc.so.6", "libresolv.so.2"})
}

func TestWarmBuiltinWritesNothing(t *testing.T) {
	s, from := newStore(t), operatorIn(t, "", 0o755)
	pin := builtin(t, s, from)
	file := s.path(must(s.manifest(pin.Manifest)).Layers[0].Digest)
	before := must(os.Stat(file))

	assert.Equal(t, pin, builtin(t, s, from))
	assert.True(t, os.SameFile(before, must(os.Stat(file))))
}

func TestBuiltinIsVerifiedBeforeItIsUsed(t *testing.T) {
	s, from := newStore(t), operatorIn(t, "", 0o755)
	pin := builtin(t, s, from)
	flipByte(t, s.path(must(s.manifest(pin.Manifest)).Layers[0].Digest))

	require.Equal(t, pin, builtin(t, s, from))
	require.NoError(t, validate.Image(pull(t, s, pin), validate.Fast))
	require.NoError(t, s.verify(t.Context(), pin))
}

func TestBuiltinSeesAReplacedProgram(t *testing.T) {
	s, from := newStore(t), operatorIn(t, "a", 0o755)
	before := builtin(t, s, from)
	program := filepath.Join(from.BinDir, "assay-operator")
	info, err := os.Stat(program)
	require.NoError(t, err)

	require.NoError(t, os.Rename(filepath.Join(operatorIn(t, "b", 0o755).BinDir, "assay-operator"), program))
	require.NoError(t, os.Chtimes(program, info.ModTime(), info.ModTime()))
	assert.NotEqual(t, before.Manifest, builtin(t, s, from).Manifest)
}

func TestCheckFindsDamageAndBuiltinMendsIt(t *testing.T) {
	s, from := newStore(t), operatorIn(t, "", 0o755)
	pin := builtin(t, s, from)
	manifest, err := s.manifest(pin.Manifest)
	require.NoError(t, err)
	top, err := v1.NewHash(pin.Manifest)
	require.NoError(t, err)

	for _, digest := range []v1.Hash{top, manifest.Config.Digest, manifest.Layers[0].Digest} {
		require.NoError(t, s.Check(pin))
		require.NoError(t, os.Truncate(s.path(digest), 10))
		require.ErrorContains(t, s.Check(pin), digest.String())
		require.Equal(t, pin, builtin(t, s, from))
	}
	pin.Config = pin.Manifest
	assert.ErrorContains(t, s.Check(pin), "its configuration is")
}

func TestBuiltinFromManyAtOnce(t *testing.T) {
	s, from := newStore(t), operatorIn(t, "", 0o755)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			pin, err := s.Builtin(t.Context(), Operator, from)
			if err != nil {
				return err
			}
			return s.Check(pin)
		})
	}
	require.NoError(t, group.Wait())
	left, err := os.ReadDir(filepath.Join(s.Dir(), "partial"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestBuiltinNamesWhatIsWrong(t *testing.T) {
	t.Setenv("ASSAY_CACHE", t.TempDir())
	for _, variable := range []string{"PATH", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(variable, "")
	}
	script := Sources{BinDir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(script.BinDir, "assay-agent"), bytes.Repeat([]byte("#"), 100), 0o755))
	for role, want := range map[Role]string{
		Operator: "assay-operator must be beside assay",
		Agent:    "not a program for linux/amd64",
		Mongod:   "micromamba is missing",
		"redis":  "no such built-in image",
	} {
		_, err := newStore(t).Builtin(t.Context(), role, script)
		assert.ErrorContains(t, err, want)
	}
}

func TestOperatorArchiveHasTheBuiltinDigests(t *testing.T) {
	from := operatorIn(t, "", 0o755)
	var archive bytes.Buffer
	written, err := WriteOperatorArchive(t.Context(), filepath.Join(from.BinDir, "assay-operator"), &archive)
	require.NoError(t, err)
	assert.Equal(t, builtin(t, newStore(t), from), written)

	imported, err := newStore(t).Import(t.Context(), saved(t, archive.Bytes()))
	require.NoError(t, err)
	assert.Equal(t, Pin{Reference: "assay.internal/imported@" + written.Manifest, Manifest: written.Manifest, Config: written.Config}, imported)
}
