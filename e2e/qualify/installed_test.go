//go:build e2e

package qualify_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/subject"
)

func runIn(t *testing.T, dir, name string, args ...string) {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	said, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", cmd, said)
}

func folderWithASpace(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "my files")
	require.NoError(t, os.Mkdir(dir, 0o755))
	return dir
}

// qualifiesAlone runs a scenario on a lab of its own, in an empty folder, with the checkout out of sight.
func qualifiesAlone(t *testing.T, program, scenario string, env ...string) {
	empty := folderWithASpace(t)
	const hidden = `cd "$1" && mount -t tmpfs none "$2" && test ! -e "$2/go.mod" && shift 2 && exec "$@"`
	args := slices.Concat([]string{"--mount", "sh", "-c", hidden, "sh", empty, filepath.Dir(binDir(t)), "env"}, env, []string{program, "run", "--suite", "1", scenario})
	require.Zero(t, start(t, "unshare", args...).exitCode())
	v := intact(t, filepath.Join(empty, "out", "latest"))
	require.Equal(t, evidence.Pass, v.Run.Verdict)
	require.Equal(t, scenario, v.Scenarios[0].Scenario)
}

func TestTheArchiveWorksWithoutTheCheckout(t *testing.T) {
	t.Parallel()
	dist, name, home := filepath.Join(binDir(t), "..", "dist"), "assay-"+version.Number+"-linux-amd64", folderWithASpace(t)
	runIn(t, dist, "sha256sum", "--strict", "-c", "SHA256SUMS")
	runIn(t, home, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	unpacked := filepath.Join(home, name)
	runIn(t, unpacked, "sha256sum", "--strict", "-c", "SHA256SUMS")
	runIn(t, unpacked, "bash", "-c", "source completions/assay.bash && complete -p assay")
	for file, text := range map[string]string{
		"LICENSE": "Apache License", "NOTICE": "mongod", "THIRD-PARTY-LICENSES": "k8s.io/client-go@",
		"completions/_assay": "#compdef assay", "completions/assay.fish": "complete -c assay", "completions/assay.ps1": "Register-ArgumentCompleter",
	} {
		runIn(t, unpacked, "grep", "-qF", text, file)
	}

	builtin, err := subject.Load("")
	require.NoError(t, err)
	manifest, err := os.ReadFile(filepath.Join(unpacked, "operator", "install.yaml"))
	require.NoError(t, err)
	objects, err := subject.ParseManifests(manifest)
	require.NoError(t, err)
	require.Equal(t, builtin.Manifests, objects, "the manifest that ships is the one that is qualified")

	// A link on PATH must lead assay to the two programs beside it.
	link := filepath.Join(home, "assay")
	require.NoError(t, os.Symlink(filepath.Join(unpacked, "bin", "assay"), link))
	runIn(t, home, link, "image", "verify", filepath.Join(dist, "assay-operator-"+version.Number+".oci.tar"))
	// A new cache shows what the run has to install: nothing that needs Go, and nothing that only backups need.
	cache := filepath.Join(home, "cache")
	qualifiesAlone(t, link, "standalone", "ASSAY_CACHE="+cache)
	locks, err := filepath.Glob(filepath.Join(cache, "tools", "*.lock"))
	require.NoError(t, err)
	var installed []string
	for _, lock := range locks {
		name, _, _ := strings.Cut(filepath.Base(lock), "-")
		installed = append(installed, name)
	}
	require.Equal(t, []string{"kubernetes", "lab", "mongodb"}, installed)
	runIn(t, unpacked, "grep", "-qF", "github.com/containerd/containerd/v2@", "THIRD-PARTY-LICENSES")
}

// TestGoInstallWorksWithoutTheCheckout runs recovery, in which the dynamically linked operator has to
// start in three images: its own, the database's and that of the backup tools.
func TestGoInstallWorksWithoutTheCheckout(t *testing.T) {
	t.Parallel()
	installed := folderWithASpace(t)
	require.NoError(t, os.CopyFS(installed, os.DirFS(filepath.Join(binDir(t), "go-install"))), "run this with 'make e2e'")
	operator, err := elf.Open(filepath.Join(installed, "assay-operator"))
	require.NoError(t, err)
	defer operator.Close()
	libraries, err := operator.ImportedLibraries()
	require.NoError(t, err)
	require.Contains(t, libraries, "libc.so.6", "a plain go install links against the C library")
	qualifiesAlone(t, filepath.Join(installed, "assay"), "recovery")
}
