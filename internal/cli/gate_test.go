package cli

import (
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/gate"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

// layoutFor returns an OCI layout with one index of these architectures, and the digests of the index and its images.
func layoutFor(t *testing.T, architectures ...string) (dir, index string, images []string) {
	var list v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		img, err := random.Image(64, 1)
		require.NoError(t, err)
		config, err := img.ConfigFile()
		require.NoError(t, err)
		config.OS, config.Architecture = "linux", architecture
		img, err = mutate.ConfigFile(img, config)
		require.NoError(t, err)
		digest, err := img.Digest()
		require.NoError(t, err)
		images = append(images, digest.String())
		list = mutate.AppendManifests(list, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	digest, err := list.Digest()
	require.NoError(t, err)
	path, err := layout.Write(t.TempDir(), mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: list}))
	require.NoError(t, err)
	return string(path), digest.String(), images
}

func scalingPolicy(t *testing.T, public, more string) string {
	return tempFile(t, "policy.yaml", []byte("apiVersion: assay.internal/v1alpha1\nkind: Policy\nscenarios: [scaling]\nkeys: ["+public+"]\n"+more))
}

func tagInNewRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/operator:1"
}

// pushed returns a tag that names the index in a layout from layoutFor.
func pushed(t *testing.T, dir, index string) string {
	top, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	digest, err := v1.NewHash(index)
	require.NoError(t, err)
	list, err := top.ImageIndex(digest)
	require.NoError(t, err)
	tag, err := name.NewTag(tagInNewRegistry(t))
	require.NoError(t, err)
	require.NoError(t, remote.WriteIndex(tag, list))
	return tag.String()
}

func TestTheOtherImagesOfAnIndexAreNotQualified(t *testing.T) {
	private, public := et.Keys(t)
	lax, strict := scalingPolicy(t, public, ""), scalingPolicy(t, public, "refuseUntestedImages: true")
	runOn := func(index, manifest string) string {
		return et.Seal(t, et.Run{Key: private, Image: manifest, Edit: func(r *evidence.Run) { r.Images[1].Index = index }})
	}
	both, index, images := layoutFor(t, "amd64", "arm64")
	single, singleIndex, singleImages := layoutFor(t, "amd64")
	run, tag, arm := runOn(index, images[0]), tagInNewRegistry(t), images[1]+" (linux/arm64)"
	check, publish := []string{"gate", run}, []string{"image", "publish", run, "--to", tag}
	tagOfBoth := pushed(t, both, index)
	for _, tc := range []struct {
		command       []string
		image, policy string
		code          int
		says          string
	}{
		{check, both, lax, 0, "Gate open for " + images[0] + "\nQualified: only this digest (linux/amd64), and not all of the index " + index + "\nNot qualified: " + arm},
		{check, both, strict, 1, "has images that never ran, which the policy refuses: " + arm},
		{check, tagOfBoth + "@" + images[0], strict, 1, "the index " + index + " has images that never ran, which the policy refuses: " + arm},
		{check, strings.TrimSuffix(tagOfBoth, ":1") + "@" + images[0], strict, 0, "Gate open"},
		{check, images[0], lax, 0, "A run took it from the index " + index},
		{check, images[0], strict, 1, "a digest alone does not show"},
		{check, index, lax, 1, "this digest is that of an index, of which it tested only the image " + images[0]},
		{[]string{"gate", runOn(singleIndex, singleImages[0])}, single, strict, 0, "the only image in the index"},
		{[]string{"gate", runOn("", images[0])}, images[0], strict, 0, "no untested image in the index"},
		{publish, both, strict, 1, "Nothing was published"},
		{publish, both, lax, 0, "Not qualified: " + arm},
		{check, tag, strict, 0, "Gate open"},
	} {
		code, stdout, stderr := onEvidence(append(tc.command, "--image", tc.image, "--policy", tc.policy)...)
		assert.Equal(t, tc.code, code, stdout+stderr)
		assert.Contains(t, stdout, tc.says)
	}

	for source, want := range map[string]gate.Index{
		both:      {Digest: index, Listed: true, Unqualified: []gate.Other{{Digest: images[1], Platform: "linux/arm64"}}},
		images[0]: {Digest: index, Unqualified: []gate.Other{}},
	} {
		_, stdout, _ := onEvidence("gate", run, "--image", source, "--policy", lax, "-o", "json")
		var d gate.Decision
		require.NoError(t, json.Unmarshal([]byte(stdout), &d))
		assert.Equal(t, []gate.Index{want}, d.Indexes)
		assert.True(t, d.Required.Signature)
		assert.NotContains(t, stdout, "null")
	}
}

func TestAnAcceptedFailureIsPublishedAsFailed(t *testing.T) {
	private, public := et.Keys(t)
	source, _, images := layoutFor(t, "amd64")
	out := t.TempDir()
	run := folder{t, et.Seal(t, et.Run{Out: out, Key: private, Image: images[0], EditScenario: et.Judged("scale.7-3", evidence.Fail)})}
	all, err := filepath.Glob(filepath.Join(out, "*"))
	require.NoError(t, err)
	flags := []string{"--image", source, "--attempts", run.path(outerChain), "--policy", scalingPolicy(t, public, `limits: {maxFailedAttempts: 0}
acceptedFailures:
  - scenario: scaling
    check: scale.7-3
    reason: "We never shrink.\e[2J"
    link: https://bugs.example/1
    expires: 2999-01-31
`)}
	publish := append([]string{"image", "publish", "--to", tagInNewRegistry(t)}, flags...)

	code, stdout, stderr := onEvidence(append(publish, all...)...)
	require.Zero(t, code, stdout+stderr)
	assert.Contains(t, stdout, `Accepted failure: scale.7-3 in scaling, through 2999-01-31 UTC: We never shrink.\x1b[2J (https://bugs.example/1)`)
	assert.Contains(t, stdout, "an admission policy that requires PASSED refuses this image")
	assert.Contains(t, stdout, "was passed over as a run")
	var signed dsse.Envelope
	require.NoError(t, json.Unmarshal([]byte(run.read(envelope)), &signed))
	statement, err := signed.DecodeB64Payload()
	require.NoError(t, err)
	assert.Contains(t, string(statement), `"FAILED"`)

	_, stdout, _ = onEvidence(append([]string{"gate", run.dir, "-o", "json"}, flags...)...)
	var printed struct{ Accepted []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
	require.Len(t, printed.Accepted, 1)
	assert.JSONEq(t, `{"scenario": "scaling", "check": "scale.7-3", "reason": "We never shrink.\u001b[2J", "link": "https://bugs.example/1",
		"expires": "2999-01-31", "run": "`+filepath.Base(run.dir)+`", "observed": "what it saw"}`, string(printed.Accepted[0]))

	for _, command := range [][]string{publish, append([]string{"gate"}, flags...)} {
		code, _, stderr := onEvidence(append(command, run.path(outerChain))...)
		assert.Equal(t, exitUsage, code)
		assert.Contains(t, stderr, "no run was given")
	}
}
