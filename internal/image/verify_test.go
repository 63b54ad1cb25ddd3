package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testRegistry is a registry on loopback whose answers a test can spoil.
type testRegistry struct {
	host  string
	spoil atomic.Pointer[func(*http.Request, *httptest.ResponseRecorder)]
}

func newRegistry(t *testing.T) *testRegistry {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	inner, r := registry.New(registry.Logger(log.New(io.Discard, "", 0))), &testRegistry{}
	r.host = serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := httptest.NewRecorder()
		inner.ServeHTTP(answer, request)
		if spoil := r.spoil.Load(); spoil != nil {
			(*spoil)(request, answer)
		}
		for key, values := range answer.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	}))
	return r
}

// onGet changes the answers to downloads whose path ends in suffix.
func (r *testRegistry) onGet(suffix string, change func(*httptest.ResponseRecorder)) {
	spoil := func(request *http.Request, answer *httptest.ResponseRecorder) {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, suffix) {
			change(answer)
		}
	}
	r.spoil.Store(&spoil)
}

func flipped(answer *httptest.ResponseRecorder) { answer.Body.Bytes()[5] ^= 1 }

func status(code int) func(*httptest.ResponseRecorder) {
	return func(answer *httptest.ResponseRecorder) { answer.Code = code }
}

func (r *testRegistry) push(t *testing.T, tag string, what remote.Taggable) string {
	ref := r.host + "/team/operator:" + tag
	require.NoError(t, remote.Push(must(name.NewTag(ref)), what))
	return ref
}

func TestTagAndDigestMustAgree(t *testing.T) {
	r, img := newRegistry(t), imageFor("amd64")
	index := indexOf(imageFor("arm64"), img)
	digest := "@" + must(img.Digest()).String()
	for _, ref := range []string{
		r.push(t, "single", img) + digest,
		r.push(t, "multi", index) + digest,
		r.push(t, "multi", index) + "@" + must(index.Digest()).String(),
		r.host + "/team/operator" + digest,
	} {
		pin, err := Verify(t.Context(), ref, VerifyOptions{})
		require.NoError(t, err)
		require.Equal(t, digest[1:], pin.Manifest)
	}
	for _, tag := range []string{r.push(t, "moved", imageFor("amd64")), r.push(t, "arm", indexOf(imageFor("arm64"))), r.host + "/team/operator:gone"} {
		_, err := Verify(t.Context(), tag+digest, VerifyOptions{})
		requireRejected(t, err, "tag and digest disagree")
	}
}

func TestARegistryThatServesSomethingElseIsRejected(t *testing.T) {
	r, img := newRegistry(t), imageFor("amd64")
	ref, manifest := r.push(t, "1", img), must(img.Manifest())
	layer := manifest.Layers[1].Digest.String()
	for _, c := range []struct {
		path   string
		change func(*httptest.ResponseRecorder)
		cause  string
	}{
		{layer, flipped, "layer " + layer + " ("},
		{layer, status(http.StatusNotFound), "layer " + layer + " is missing"},
		{manifest.Config.Digest.String(), flipped, "configuration " + manifest.Config.Digest.String() + " ("},
		{must(img.Digest()).String(), flipped, "serves a damaged manifest"},
		{"/manifests/1", flipped, "is missing"},
	} {
		r.onGet(c.path, c.change)
		_, err := Verify(t.Context(), ref, VerifyOptions{})
		requireRejected(t, err, c.cause)
	}
}

func TestABrokenDownloadIsNoVerdict(t *testing.T) {
	r, img := newRegistry(t), imageFor("amd64")
	ref := r.push(t, "1", img)
	for _, change := range []func(*httptest.ResponseRecorder){
		status(http.StatusForbidden),
		func(answer *httptest.ResponseRecorder) { answer.Body.Truncate(100) },
	} {
		r.onGet(must(img.Manifest()).Layers[0].Digest.String(), change)
		_, err := Verify(t.Context(), ref, VerifyOptions{})
		require.Error(t, err)
		require.False(t, errors.As(err, new(Rejection)), err)
	}
}

func TestImportVerifiesWhatTheCacheHolds(t *testing.T) {
	r, img, s := newRegistry(t), imageFor("amd64"), newStore(t)
	ref, layers := r.push(t, "1", img), must(img.Manifest()).Layers
	pin := must(s.Import(t.Context(), ref))
	flipByte(t, s.path(layers[0].Digest))
	r.onGet(layers[1].Digest.String(), status(http.StatusForbidden))

	_, err := s.Import(t.Context(), ref)
	require.NoError(t, err, "only the damaged layer is fetched again")
	require.NoError(t, validate.Image(pull(t, s, pin)))

	swapped := patchedDraft()
	swapped.manifest = func(m *v1.Manifest) { m.Layers[0], m.Layers[1] = m.Layers[1], m.Layers[0] }
	_, err = s.Import(t.Context(), swapped.write().save(t))
	requireRejected(t, err, "damaged or misplaced")
}

func TestVerifyReadsZstdAndRepeatedLayers(t *testing.T) {
	content := tarBytes(file("a", 0o644, "a"))
	layer := must(zstd.NewWriter(nil)).EncodeAll(content, nil)
	d := draft{settings: "{}", layers: [][]item{{file("a", 0o644, "a")}}}
	d.manifest = func(m *v1.Manifest) {
		m.Layers[0] = v1.Descriptor{MediaType: types.OCILayerZStd, Digest: digestOf(layer), Size: int64(len(layer))}
	}
	w := d.write()
	w.items[3] = file(layoutPath(digestOf(layer)), 0o644, string(layer))
	_, err := Verify(t.Context(), w.save(t), VerifyOptions{})
	require.NoError(t, err)

	d = draft{settings: "{}", layers: [][]item{d.layers[0], d.layers[0]}}
	items := d.dockerItems()
	items[2] = link(tar.TypeSymlink, items[2].Name, "../"+items[1].Name)
	s := newStore(t)
	pin, err := s.Import(t.Context(), saved(t, tarBytes(items...)))
	require.NoError(t, err)
	var archive bytes.Buffer
	require.NoError(t, s.WriteArchive(pin, &archive))
	assert.Equal(t, pin, must(Verify(t.Context(), saved(t, archive.Bytes()), VerifyOptions{})))

	items[2] = file(items[2].Name, 0o644, items[1].content)
	items[1].content = string(tarBytes(file("a", 0o644, "b")))
	_, err = Verify(t.Context(), saved(t, tarBytes(items...)), VerifyOptions{})
	requireRejected(t, err, "differ")
}

func TestTheBaseMustHaveTheFile(t *testing.T) {
	for cause, layer := range map[string][]item{
		"the base has no file":           {file("opt/app/.wh.manager", 0, "")},
		"base has no file":               {file("opt/.wh..wh..opq", 0, "")},
		"has no file":                    {file(".wh.opt", 0, "")},
		`/opt is a link to "usr/opt"`:    {link(tar.TypeSymlink, "opt", "usr/opt")},
		`manager is a link to "/bin/sh"`: {link(tar.TypeSymlink, "opt/app/manager", "/bin/sh")},
		"is the same as in the base":     {file("opt/app/manager", 0o755, "new"), file("opt/app/.wh..wh..opq", 0, "")},
	} {
		base, patched := baseDraft(), patchedDraft()
		base.layers = append(base.layers, layer)
		patched.layers = append(base.layers, patched.layers[2])
		_, err := verifyReplaced(t, base, patched.write().save(t))
		requireRejected(t, err, cause)
	}
}

func TestDeriveKeepsAllButTheFile(t *testing.T) {
	program := filepath.Join(operatorIn(t, "", 0o600).BinDir, "assay-operator")
	derive := func(source string) (*Image, []byte) {
		base := must(Resolve(t.Context(), source))
		var archive bytes.Buffer
		require.NoError(t, must(newStore(t).Base(t.Context(), base, programPath)).Derive(t.Context(), program, time.Unix(1e9, 0), &archive))
		return base, archive.Bytes()
	}
	dockerKind := must(mutate.AppendLayers(
		must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})),
		must(tarball.LayerFromFile(saved(t, tarBytes(file(programPath, 0o755, "old"))))),
	))
	for _, source := range []string{baseDraft().write().save(t), newRegistry(t).push(t, "1", dockerKind)} {
		base, archive := derive(source)
		_, again := derive(source)
		require.Equal(t, digestOf(archive), digestOf(again))

		pin, err := Verify(t.Context(), saved(t, archive), VerifyOptions{Base: base, Replaced: programPath, SHA256: digestOf(must(os.ReadFile(program))).Hex})
		require.NoError(t, err)
		s := newStore(t)
		require.Equal(t, pin, must(s.Import(t.Context(), saved(t, archive))))
		require.NoError(t, validate.Image(pull(t, s, pin)))
	}
}
