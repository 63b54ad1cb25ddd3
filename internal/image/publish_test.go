package image

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *testRegistry) release(envelopes ...string) Release {
	release := Release{Tag: must(ParseTag(r.host + "/team/operator:1"))}
	for _, envelope := range envelopes {
		release.Attestations = append(release.Attestations, Attestation{PredicateType: "test", Envelope: []byte(envelope), Bundle: []byte("bundle of " + envelope)})
	}
	return release
}

func (r *testRegistry) tags() []string {
	r.spoil.Store(nil)
	tags, _ := remote.List(r.release().Tag.Context())
	return tags
}

func TestPublishPushesTheSameBytesAndKeepsAttestations(t *testing.T) {
	r, w := newRegistry(t), patchedDraft().write()
	img := must(Resolve(t.Context(), w.save(t)))
	require.NoError(t, img.Publish(t.Context(), r.release("first")))
	require.NoError(t, img.Publish(t.Context(), r.release("second", "first", "second")))

	assert.Equal(t, w.items[1].content, string(must(remote.Get(r.release().Tag)).Manifest))
	attached := must(must(remote.Image(r.release().Tag.Tag("sha256-" + w.top.Digest.Hex + ".att"))).Manifest()).Layers
	require.Len(t, attached, 2)
	assert.Equal(t, digestOf([]byte("first")), attached[0].Digest)
	assert.Equal(t, digestOf([]byte("second")), attached[1].Digest)
	referrers := must(must(remote.Referrers(r.release().Tag.Digest(img.Manifest))).IndexManifest()).Manifests
	require.Len(t, referrers, 2)
	assert.Equal(t, bundleMedia, referrers[0].ArtifactType)
}

func TestPublishLeavesOutPlatformsThatWereNotQualified(t *testing.T) {
	r, amd64, arm64 := newRegistry(t), imageFor("amd64"), imageFor("arm64")
	require.NoError(t, must(Resolve(t.Context(), layoutOf(t, indexOf(arm64, amd64)))).Publish(t.Context(), r.release("e")))
	assert.Equal(t, must(amd64.Digest()), must(remote.Get(r.release().Tag)).Digest)
	_, err := remote.Get(r.release().Tag.Digest(must(arm64.Digest()).String()))
	assert.True(t, notFound(err))
}

func TestPublishMovesNoTag(t *testing.T) {
	r, first := newRegistry(t), imageFor("amd64")
	img := must(Resolve(t.Context(), patchedDraft().write().save(t)))
	ref := r.push(t, "1", first)
	requireRejected(t, img.Publish(t.Context(), r.release("e")), "already names "+must(first.Digest()).String())
	assert.Equal(t, []string{"1"}, r.tags(), "nothing was pushed")

	// The tag appears during the upload.
	looks := 0
	r.onGet("/manifests/1", func(answer *httptest.ResponseRecorder) {
		if looks++; looks == 1 {
			answer.Code = http.StatusNotFound
		}
	})
	requireRejected(t, img.Publish(t.Context(), r.release("e")), "already names")

	r.onGet("/manifests/1", status(http.StatusForbidden))
	require.ErrorContains(t, img.Publish(t.Context(), r.release("e")), "cannot tell whether the tag is free")

	r.spoil.Store(nil)
	assert.Equal(t, must(first.Digest()), must(remote.Get(must(name.NewTag(ref)))).Digest)
}

func TestPublishChecksWhatTheRegistryServes(t *testing.T) {
	w := patchedDraft().write()
	img := must(Resolve(t.Context(), w.save(t)))
	for path, cause := range map[string]string{
		w.top.Digest.String():                           "damaged manifest",
		w.manifest.Config.Digest.String():               "configuration " + w.manifest.Config.Digest.String(),
		w.manifest.Layers[0].Digest.String():            "layer " + w.manifest.Layers[0].Digest.String(),
		digestOf([]byte("bundle of envelope")).String(): "bundle " + digestOf([]byte("bundle of envelope")).String(),
		digestOf([]byte("envelope")).String():           "attestation " + digestOf([]byte("envelope")).String(),
	} {
		r := newRegistry(t)
		r.onGet(path, flipped)
		requireRejected(t, img.Publish(t.Context(), r.release("envelope")), cause)
		assert.NotContains(t, r.tags(), "1")
	}

	r := newRegistry(t)
	r.onGet("/manifests/1", flipped)
	requireRejected(t, img.Publish(t.Context(), r.release("envelope")), "downloading the tag again: the registry serves")
}

func TestPublishDownloadsAnonymouslyIfAsked(t *testing.T) {
	r, img := newRegistry(t), must(Resolve(t.Context(), patchedDraft().write().save(t)))
	config := fmt.Sprintf(`{"auths": {%q: {"username": "user", "password": "word"}}}`, r.host)
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(config), 0o600))
	demandLogin := func(when func(*http.Request) bool) {
		spoil := func(request *http.Request, answer *httptest.ResponseRecorder) {
			if _, _, ok := request.BasicAuth(); !ok && (request.URL.Path == "/v2/" || when(request)) {
				answer.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				answer.Code = http.StatusUnauthorized
			}
		}
		r.spoil.Store(&spoil)
	}
	public := r.release("e")
	public.Anonymous = true

	demandLogin(func(request *http.Request) bool { return strings.Contains(request.URL.Path, "/blobs/") })
	require.ErrorContains(t, img.Publish(t.Context(), public), "401")
	require.NoError(t, img.Publish(t.Context(), r.release("e")))

	demandLogin(func(request *http.Request) bool { return request.Method != http.MethodGet })
	require.NoError(t, img.Publish(t.Context(), public))
}

func TestAReleaseIsNamedInFull(t *testing.T) {
	for _, text := range []string{"operator:1", "example.test/operator", "example.test/operator@" + digestOf(nil).String()} {
		_, err := ParseTag(text)
		require.ErrorContains(t, err, "REGISTRY/REPOSITORY:TAG")
	}
}
