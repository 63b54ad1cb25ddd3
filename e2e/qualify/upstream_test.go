//go:build e2e

package qualify_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/sudo"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/testkit/defects"
)

// upstream is a folder in which our own operator, with a defect, stands as somebody else's: it has the
// checkout, the released image, the fix and the patch file.
type upstream struct {
	t           *testing.T
	dir, commit string
}

func (u upstream) path(names ...string) string {
	return filepath.Join(append([]string{u.dir}, names...)...)
}

func (u upstream) write(name, content string) {
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(content), 0o644))
}

// asUser runs a program as the user behind sudo, if there is one, whose Go caches are warm.
func (u upstream) asUser(dir string, env []string, args ...string) string {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, u.t.Output()
	cmd.Env = append(cmd.Environ(), env...)
	if user, ok := sudo.Invoker(); ok {
		require.NoError(u.t, filepath.WalkDir(filepath.Dir(u.dir), func(path string, _ fs.DirEntry, _ error) error { return sudo.Give(path) }))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}}
		cmd.Env = append(cmd.Env, "HOME="+user.Home, "SUDO_UID=")
	}
	out, err := cmd.Output()
	require.NoError(u.t, err, "%s:\n%s", args, out)
	return string(out)
}

func (u upstream) git(args ...string) string {
	return u.asUser(u.path("checkout"), []string{"GIT_CONFIG_GLOBAL=" + os.DevNull},
		append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
}

func newUpstream(t *testing.T, defectName string) upstream {
	u, root := upstream{t: t, dir: t.TempDir()}, filepath.Dir(binDir(t))
	buildEnv := []string{"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false"}
	folders := u.asUser(root, buildEnv, "go", "list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}", "./cmd/assay-operator")
	copied := map[string]bool{}
	for folder := range strings.Lines(folders) {
		top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(folder), root+"/"), "/")
		if top != "" && !copied[top] {
			require.NoError(t, os.CopyFS(u.path("checkout", top), os.DirFS(filepath.Join(root, top))))
			copied[top] = true
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		u.write("checkout/"+name, string(content))
	}

	defect, err := defects.Find("../..", defectName)
	require.NoError(t, err)
	u.write("defect.patch", string(defect.Patch))
	u.git("init", "--quiet")
	u.git("add", "--all")
	u.git("apply", u.path("defect.patch"))
	u.write("fix.patch", u.git("diff", "-R"))
	u.git("commit", "--quiet", "--all", "--message", "Release 1.0")
	u.commit = strings.TrimSpace(u.git("rev-parse", "HEAD"))

	u.asUser(u.path("checkout"), buildEnv, "go", "build", "-ldflags", "-s -w", "-o", u.path("released"), "./cmd/assay-operator")
	var archive bytes.Buffer
	base, err := image.WriteOperatorArchive(t.Context(), u.path("released"), &archive)
	require.NoError(t, err)
	u.write("upstream.tar", archive.String())
	u.write("patch.yaml", fmt.Sprintf(`apiVersion: assay.internal/v1alpha1
kind: Patch
source: {checkout: checkout, commit: %s}
patches: [fix.patch]
regression: {package: ./operator/internal/plan, run: ^TestOrder$}
build: {package: ./cmd/assay-operator}
image: {base: upstream.tar@%s, replace: /assay-operator}
`, u.commit, base.Manifest))
	return u
}
