package patch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type tree map[string]string

const (
	broken = "package size\n\nfunc Next(n int) int { return min(n+2, 5) }\n"
	mended = "package size\n\nfunc Next(n int) int { return n + 2 }\n"
	tests  = `package size

import "testing"

func TestNext(t *testing.T) {
	for _, c := range []struct{ name string; from, want int }{{"three", 3, 5}, {"five", 5, 7}} {
		t.Run(c.name, func(t *testing.T) {
			if got := Next(c.from); got != c.want {
				t.Fatal("got", got)
			}
		})
	}
}
`
)

var original = tree{
	"go.mod":       "module example.test/operator\n\ngo 1.22\n",
	"main.go":      "package main\n\nimport \"example.test/operator/size\"\n\nfunc main() { println(size.Next(5)) }\n",
	"size/size.go": broken,
}

// upstream is a folder with a checkout, a base image, a patch and a patch file.
type upstream struct {
	t           *testing.T
	dir, commit string
	yaml        string
}

// newUpstream commits the original with some files changed, and makes a patch of fix.
func newUpstream(t *testing.T, changed, fix tree) *upstream {
	u := &upstream{t: t, dir: t.TempDir()}
	files := maps.Clone(original)
	maps.Copy(files, changed)
	u.write("checkout", files)
	u.git("init", "--quiet")
	u.commitAll()
	u.commit = strings.TrimSpace(u.git("rev-parse", "HEAD"))
	u.write("checkout", fix)
	u.git("add", "--all")
	diff := u.git("diff", "--cached")
	u.git("reset", "--quiet", "--hard")

	var archive bytes.Buffer
	base := must(image.WriteOperatorArchive(t.Context(), "/bin/true", &archive))
	u.write(".", tree{"fix.patch": diff, "base.tar": archive.String(), "regression.txt": tests})
	u.yaml = fmt.Sprintf(`apiVersion: assay.internal/v1alpha1
kind: Patch
source: {checkout: checkout, commit: %s}
patches: [fix.patch]
regression:
  package: ./size
  run: ^TestNext$
  files: {size/size_test.go: regression.txt}
build: {package: .}
image: {base: base.tar@%s, replace: /assay-operator}
`, u.commit, base.Manifest)
	return u
}

func (u *upstream) write(dir string, files tree) {
	for name, content := range files {
		path := filepath.Join(u.dir, dir, name)
		require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(u.t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func (u *upstream) git(args ...string) string {
	git := plainGit(filepath.Join(u.dir, "checkout"))
	git.env = append(git.env, "GIT_AUTHOR_DATE=@1000000000 +0000", "GIT_COMMITTER_DATE=@1000000000 +0000")
	out, err := git.run(u.t.Context(), nil, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
	require.NoError(u.t, err)
	return out
}

func (u *upstream) commitAll() {
	u.git("add", "--all")
	u.git("commit", "--quiet", "--allow-empty", "--message", "upstream")
}

// edit changes the patch file.
func (u *upstream) edit(old, replacement string) {
	require.Contains(u.t, u.yaml, old)
	u.yaml = strings.Replace(u.yaml, old, replacement, 1)
}

func (u *upstream) withoutTestFiles() { u.edit("  files: {size/size_test.go: regression.txt}\n", "") }

func (u *upstream) out(names ...string) string {
	return filepath.Join(append([]string{u.dir, "out"}, names...)...)
}

func (u *upstream) run() (evidence.Provenance, error) {
	u.write(".", tree{"patch.yaml": u.yaml})
	plan, err := Load(filepath.Join(u.dir, "patch.yaml"))
	if err != nil {
		return evidence.Provenance{}, err
	}
	return plan.Run(u.t.Context(), u.out(), func(string) {})
}
