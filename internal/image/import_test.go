package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func imageFor(arch string) v1.Image {
	img := must(random.Image(512, 2))
	config := must(img.ConfigFile())
	config.OS, config.Architecture = "linux", arch
	return must(mutate.ConfigFile(img, config))
}

func indexOf(images ...v1.Image) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, img := range images {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: must(img.ConfigFile()).Platform()}})
	}
	return index
}

func layoutOf(t *testing.T, index v1.ImageIndex) string {
	return string(must(layout.Write(t.TempDir(), index)))
}

func tarOf(t *testing.T, dir string) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func dockerSaved(t *testing.T, img v1.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, tarball.Write(must(name.NewTag("example.test/operator:1")), img, &out))
	return out.Bytes()
}

func saved(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// pull reads an image back through the store's registry, under a name that it was never given.
func pull(t *testing.T, s *Store, pin Pin) v1.Image {
	t.Helper()
	img, err := remote.Image(must(name.NewDigest(serve(t, s.Registry()) + "/any/name@" + pin.Manifest)))
	require.NoError(t, err)
	return img
}

func TestImportFromFiles(t *testing.T) {
	img := imageFor("amd64")
	index := indexOf(imageFor("arm64"), img)
	nested := layoutOf(t, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index}))

	for title, c := range map[string]struct{ source, index string }{
		"layout of an index":  {nested, must(index.Digest()).String()},
		"layout of platforms": {layoutOf(t, index), ""},
		"OCI archive":         {saved(t, tarOf(t, nested)), must(index.Digest()).String()},
		"compressed archive":  {saved(t, zipped(tarOf(t, nested))), must(index.Digest()).String()},
		"docker save":         {saved(t, dockerSaved(t, img)), ""},
	} {
		t.Run(title, func(t *testing.T) {
			s := newStore(t)
			pin, err := s.Import(t.Context(), c.source)
			require.NoError(t, err)
			manifest := must(img.Digest()).String()
			assert.Equal(t, Pin{"assay.internal/imported@" + manifest, c.index, manifest, must(img.ConfigName()).String()}, pin)
			require.NoError(t, s.Check(pin))
			require.NoError(t, validate.Image(pull(t, s, pin)))
		})
	}
}

func TestImportFromARegistryWithDockerCredentials(t *testing.T) {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "word" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	img := imageFor("amd64")
	index, tag := indexOf(imageFor("arm64"), img), host+"/team/operator:1"
	require.NoError(t, remote.WriteIndex(must(name.NewTag(tag)), index, remote.WithAuth(&authn.Basic{Username: "user", Password: "word"})))
	s, docker := newStore(t), t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)

	_, err := s.Import(t.Context(), tag)
	require.ErrorContains(t, err, "401")

	config := fmt.Sprintf(`{"auths": {%q: {"username": "user", "password": "word"}}}`, host)
	require.NoError(t, os.WriteFile(filepath.Join(docker, "config.json"), []byte(config), 0o600))
	pin, err := s.Import(t.Context(), tag)
	require.NoError(t, err)
	manifest := must(img.Digest()).String()
	assert.Equal(t, Pin{host + "/team/operator@" + manifest, must(index.Digest()).String(), manifest, must(img.ConfigName()).String()}, pin)
	require.NoError(t, validate.Image(pull(t, s, pin)))
}

func TestImportRefuses(t *testing.T) {
	img := imageFor("amd64")
	layer := must(must(img.Layers())[0].Digest())
	damaged, incomplete := layoutOf(t, indexOf(img)), layoutOf(t, indexOf(img))
	content := must(os.ReadFile(filepath.Join(damaged, layoutPath(layer))))
	content[20]++
	require.NoError(t, os.WriteFile(filepath.Join(damaged, layoutPath(layer)), content, 0o644))
	require.NoError(t, os.Remove(filepath.Join(incomplete, layoutPath(layer))))
	whole := tarOf(t, layoutOf(t, indexOf(img)))
	diffID := must(img.ConfigFile()).RootFS.DiffIDs[0].Hex
	otherLayer := bytes.ReplaceAll(dockerSaved(t, img), []byte(diffID), []byte(strings.Repeat("0", len(diffID))))

	// A store that already has the good image must not hide the damage.
	s := newStore(t)
	good := must(s.Import(t.Context(), saved(t, whole)))
	for title, c := range map[string]struct{ source, want string }{
		"a changed layer":       {damaged, layer.String() + " ("},
		"a missing layer":       {saved(t, tarOf(t, incomplete)), layer.String()},
		"a cut archive":         {saved(t, whole[:2000]), "unexpected EOF"},
		"a swapped layer":       {saved(t, otherLayer), "is damaged"},
		"another platform":      {layoutOf(t, indexOf(imageFor("arm64"))), "no image for linux/amd64, only [linux/arm64]"},
		"another platform, too": {saved(t, dockerSaved(t, imageFor("arm64"))), "it is for linux/arm64"},
		"two images":            {layoutOf(t, indexOf(img, imageFor("amd64"))), "several images"},
		"an empty folder":       {t.TempDir(), "not an OCI layout"},
		"some other archive":    {saved(t, tarOf(t, t.TempDir())), "neither a whole OCI archive"},
		"a missing file":        {"bin/defects/typo.tar", "no such file"},
		"nonsense":              {"not a reference", "neither a file nor an image reference"},
	} {
		t.Run(title, func(t *testing.T) {
			_, err := s.Import(t.Context(), c.source)
			require.ErrorContains(t, err, c.want)
			assert.ErrorContains(t, err, c.source)
		})
	}
	require.NoError(t, validate.Image(pull(t, s, good)))
}

func TestRegistryServesOnlyPullsByDigest(t *testing.T) {
	s := newStore(t)
	pin := must(s.Import(t.Context(), layoutOf(t, indexOf(imageFor("amd64")))))
	for request, want := range map[string]int{
		"HEAD /v2/a/b/manifests/" + pin.Manifest:            http.StatusOK,
		"GET /v2/a/blobs/" + pin.Config:                     http.StatusOK,
		"GET /v2/a/manifests/latest":                        http.StatusNotFound,
		"GET /v2/a/blobs/sha256:" + strings.Repeat("0", 64): http.StatusNotFound,
		"PUT /v2/a/manifests/" + pin.Manifest:               http.StatusMethodNotAllowed,
	} {
		method, path, _ := strings.Cut(request, " ")
		response := httptest.NewRecorder()
		s.Registry().ServeHTTP(response, httptest.NewRequest(method, path, nil))
		assert.Equal(t, want, response.Code, request)
	}
}
