package cli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

// folder changes a copy of a run as someone without its key could.
type folder struct {
	t   *testing.T
	dir string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) read(name string) string {
	data, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(data)
}

func (f folder) write(name, text string) folder {
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(text), 0o644))
	return f
}

func (f folder) remove(names ...string) folder {
	for _, name := range names {
		require.NoError(f.t, os.RemoveAll(f.path(name)))
	}
	return f
}

func (f folder) replace(name, old, replacement string) folder {
	require.Contains(f.t, f.read(name), old)
	return f.write(name, strings.ReplaceAll(f.read(name), old, replacement))
}

func (f folder) flip(name string) folder {
	data := []byte(f.read(name))
	data[len(data)/2] ^= 1
	return f.write(name, string(data))
}

// cut removes the lines from up to, but not including, to.
func (f folder) cut(name string, from, to int) folder {
	return f.write(name, strings.Join(slices.Delete(strings.SplitAfter(f.read(name), "\n"), from, to), ""))
}

func (f folder) linkOut(name string) folder {
	outside := filepath.Join(f.t.TempDir(), "moved")
	require.NoError(f.t, os.Rename(f.path(name), outside))
	require.NoError(f.t, os.Symlink(outside, f.path(name)))
	return f
}

func editJSON[T any](f folder, name string, apply func(*T)) folder {
	var value T
	require.NoError(f.t, json.Unmarshal([]byte(f.read(name)), &value))
	apply(&value)
	data, err := json.Marshal(value)
	require.NoError(f.t, err)
	return f.write(name, string(data))
}

func (f folder) editRun(apply func(*evidence.Run)) folder { return editJSON(f, "run.json", apply) }

func (f folder) files(except ...string) []evidence.File {
	var files []evidence.File
	require.NoError(f.t, fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(except, name) {
			text := f.read(name)
			files = append(files, evidence.File{Path: name, Size: int64(len(text)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))})
		}
		return err
	}))
	return files
}

// resum recomputes SHA256SUMS.
func (f folder) resum() folder {
	var sums strings.Builder
	for _, file := range f.files("SHA256SUMS") {
		fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, file.Path)
	}
	return f.write("SHA256SUMS", sums.String())
}

// rehash recomputes every hash.
func (f folder) rehash() folder {
	return f.editRun(func(r *evidence.Run) { r.Files = f.files("SHA256SUMS", "run.json", evidence.AttestationFile) }).resum()
}

// unsign removes every trace of the signature, and recomputes every hash.
func (f folder) unsign() folder {
	return f.remove(evidence.AttestationFile).editRun(func(r *evidence.Run) { r.Signer = "" }).rehash()
}
