//go:build e2e

package qualify_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/evidencetest"
)

const (
	cosign2 = "cosign=2.6.0=ha1ccbab_0"
	cosign3 = "cosign=3.0.4=ha1ccbab_0"
)

func condaProgram(t *testing.T, spec, name string) string {
	dir, err := exec.Command("../../scripts/conda-tool.sh", spec).Output()
	require.NoError(t, err, "run scripts/test-tools.sh")
	return filepath.Join(strings.TrimSpace(string(dir)), name)
}

// offline is an environment in which a program reaches loopback and nothing else.
func offline(t *testing.T) []string {
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "COSIGN_PASSWORD=" + evidencetest.Password,
		"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "TUF_MIRROR=" + proxy.URL,
	}
}

// runOffline requires an exit code, and returns all that the program said.
func runOffline(t *testing.T, code int, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = offline(t)
	said, _ := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s %s:\n%s", program, args, said)
	return string(said)
}

func loopbackRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// pushRandom pushes a new image under a tag, and returns its reference with the digest.
func pushRandom(t *testing.T, tag string) string {
	img, err := random.Image(512, 1)
	require.NoError(t, err)
	config, err := img.ConfigFile()
	require.NoError(t, err)
	img, err = mutate.ConfigFile(img, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: config.RootFS})
	require.NoError(t, err)
	ref, err := name.NewTag(tag)
	require.NoError(t, err)
	require.NoError(t, remote.Write(ref, img))
	digest, err := img.Digest()
	require.NoError(t, err)
	return tag + "@" + digest.String()
}

func TestImageVerifyChecksSignaturesByCosign(t *testing.T) {
	t.Parallel()
	host := loopbackRegistry(t)
	private, public := evidencetest.Keys(t)
	_, stranger := evidencetest.Keys(t)
	for spec, flags := range map[string][]string{cosign2: nil, cosign3: {"--use-signing-config=false"}} {
		cosign, ref := condaProgram(t, spec, "cosign"), pushRandom(t, host+"/operator:1")
		require.Contains(t, runOffline(t, 1, assay(t), "image", "verify", ref, "--key", public), "there is no cosign signature")

		runOffline(t, 0, cosign, append([]string{"sign", ref, "--key", private, "--tlog-upload=false", "--yes"}, flags...)...)
		require.Contains(t, runOffline(t, 0, assay(t), "image", "verify", ref, "--key", public), "matches --key")
		require.Contains(t, runOffline(t, 1, assay(t), "image", "verify", ref, "--key", stranger), "not made with this key")

		if spec == cosign2 {
			layout := t.TempDir()
			runOffline(t, 0, cosign, "save", ref, "--dir", layout)
			runOffline(t, 0, assay(t), "image", "verify", layout, "--key", public)
			runOffline(t, 1, assay(t), "image", "verify", layout, "--key", stranger)
		}
	}
}
