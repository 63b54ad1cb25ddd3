package kind

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/image"
)

// scripted puts a script in the place of docker, and returns its folder. No test here reaches an engine.
func scripted(t *testing.T, containers ...string) string {
	bin, err := filepath.Abs("testdata")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "containers"), 0o755))
	for _, name := range containers {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "containers", name), nil, 0o644))
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("ENGINE", dir)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "none"))
	t.Setenv(providerVariable, "docker")
	return dir
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func entries(t *testing.T, path ...string) []os.DirEntry {
	found, err := os.ReadDir(filepath.Join(path...))
	require.NoError(t, err)
	return found
}

func TestAnEngineThatIsDownSaysWhy(t *testing.T) {
	dir := scripted(t)
	require.True(t, Engine().OK)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "down"), nil, 0o644))
	require.False(t, Engine().OK)
	require.Contains(t, Engine().Observed, "Cannot connect to the Docker daemon")
}

func TestKindTakesTheConfigurationAndAFailedClusterIsDeleted(t *testing.T) {
	dir, cache, users := scripted(t), t.TempDir(), filepath.Join(t.TempDir(), "config")
	// Kind would drop this entry, if it took the file for its own.
	const kubeconfig = "current-context: kind-test\ncontexts: [{name: kind-test}]\n"
	require.NoError(t, os.WriteFile(users, []byte(kubeconfig), 0o600))
	t.Setenv("KUBECONFIG", users)

	_, err := Create(t.Context(), Options{Name: "test", NodeImage: "nodes.invalid/node:1", Cache: cache})
	require.ErrorContains(t, err, "no kubeadm here")
	started := read(t, dir, "started")
	require.Equal(t, 2, strings.Count(started, "role=worker"))
	require.Equal(t, 3, strings.Count(started, "nodes.invalid/node:1"))
	require.Contains(t, started, "--publish=127.0.0.1:")
	for _, setting := range []string{"syncFrequency: 3s", "containerLogMaxSize: 256Mi", "nodefs.available: 128Mi"} {
		require.Equal(t, 3, strings.Count(read(t, dir, "kubeadm.conf"), setting), setting)
	}
	require.Empty(t, entries(t, dir, "containers"))
	require.Empty(t, entries(t, cache, "kind"))
	require.Equal(t, kubeconfig, read(t, users))
}

func TestTheNumberOfWorkersCanBeChosen(t *testing.T) {
	require.Len(t, configuration(Options{Workers: 7}).Nodes, 1+7)
}

func TestCleanDeletesOnlyAClusterThatNobodyHolds(t *testing.T) {
	dir, cache := scripted(t, "test-worker"), t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(cache, "kind", "test"), 0o755))
	held, err := claim(nil, cache, "test")
	require.NoError(t, err)
	removed, alive, err := Clean(cache)
	require.NoError(t, err)
	require.Empty(t, removed)
	require.Equal(t, []string{"test"}, alive)
	require.Len(t, entries(t, dir, "containers"), 1)

	require.NoError(t, held.Leave())
	removed, _, err = Clean(cache)
	require.NoError(t, err)
	require.Equal(t, []string{"test"}, removed)
	require.Empty(t, entries(t, dir, "containers"))
}

func TestEachNodeGetsTheImageUnderTheNameThatPodsUse(t *testing.T) {
	dir, bin := scripted(t, "test-worker", "test-worker2"), t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "assay-agent")))
	store, err := image.Open(t.TempDir())
	require.NoError(t, err)
	stored, err := store.Builtin(t.Context(), image.Agent, image.Sources{BinDir: bin})
	require.NoError(t, err)
	pin, err := Rename("agent", stored)
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:5077/agent@"+stored.Manifest, pin.Reference)

	provider, _, err := newProvider()
	require.NoError(t, err)
	all, err := provider.ListNodes("test")
	require.NoError(t, err)
	c, loads := &Cluster{workers: all}, 0
	for range 2 {
		require.NoError(t, c.Load(t.Context(), store, pin, func() { loads++ }))
	}
	require.Equal(t, 1, loads)
	for _, node := range []string{"test-worker", "test-worker2"} {
		text, err := exec.Command("tar", "-xOf", filepath.Join(dir, node+".tar"), "index.json").Output()
		require.NoError(t, err)
		index, err := v1.ParseIndexManifest(strings.NewReader(string(text)))
		require.NoError(t, err)
		require.Equal(t, stored.Manifest, index.Manifests[0].Digest.String())
		require.Equal(t, pin.Reference, index.Manifests[0].Annotations["io.containerd.image.name"])
	}
}
