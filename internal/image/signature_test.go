package image

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// The forms here follow cosign's specifications. e2e/qualify has signatures by cosign itself.

type testKey struct{ ed25519.PrivateKey }

func newKey() testKey {
	_, private, err := ed25519.GenerateKey(nil)
	return testKey{must(private, err)}
}

func (k testKey) Verify(message, signature []byte) error {
	if !ed25519.Verify(k.Public().(ed25519.PublicKey), message, signature) {
		return errors.New("bad signature")
	}
	return nil
}

func holding(content []byte, kind types.MediaType, annotations map[string]string) v1.Image {
	holder := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	return must(mutate.Append(holder, mutate.Addendum{Layer: static.NewLayer(content, kind), Annotations: annotations}))
}

func claim(kind string, digest v1.Hash) []byte {
	return fmt.Appendf(nil, `{"critical":{"image":{"docker-manifest-digest":%q},"type":%q}}`, digest, kind)
}

// simpleSignature holds shown, with a signature of signed.
func (k testKey) simpleSignature(signed, shown []byte) v1.Image {
	signature := base64.StdEncoding.EncodeToString(ed25519.Sign(k.PrivateKey, signed))
	return holding(shown, simpleSigningMedia, map[string]string{signatureAnnotation: signature})
}

func (k testKey) bundle(predicate string, digest v1.Hash) v1.Image {
	payload := fmt.Appendf(nil, `{"predicateType":%q,"subject":[{"digest":{"sha256":%q}}]}`, predicate, digest.Hex)
	signature := ed25519.Sign(k.PrivateKey, fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(payload), payload))
	content := must(json.Marshal(map[string]any{"dsseEnvelope": map[string]any{
		"payload": payload, "payloadType": statementMedia, "signatures": []any{map[string]any{"sig": signature}},
	}}))
	return holding(content, bundleMediaPrefix+".v0.3+json", nil)
}

func TestSignatures(t *testing.T) {
	key, stranger, img := newKey(), newKey(), imageFor("amd64")
	index := indexOf(imageFor("arm64"), img)
	digest, indexDigest, other := must(img.Digest()), must(index.Digest()), must(imageFor("amd64").Digest())
	ours, theirs := claim(simpleSigningType, digest), claim(simpleSigningType, other)
	ofIndex, noSignature := claim(simpleSigningType, indexDigest), claim("note", digest)

	for title, c := range map[string]struct {
		on       v1.Hash
		tagged   v1.Image
		referrer v1.Image
		cause    string
	}{
		"of the manifest":               {on: digest, tagged: key.simpleSignature(ours, ours)},
		"of the index":                  {on: indexDigest, tagged: key.simpleSignature(ofIndex, ofIndex)},
		"in a bundle":                   {on: digest, referrer: key.bundle(signPredicate, digest)},
		"beside a stranger's":           {on: digest, tagged: stranger.simpleSignature(ours, ours), referrer: key.bundle(signPredicate, digest)},
		"none":                          {cause: "there is no cosign signature"},
		"by another key":                {on: digest, tagged: stranger.simpleSignature(ours, ours), cause: "not made with this key"},
		"moved from another image":      {on: digest, tagged: key.simpleSignature(theirs, theirs), cause: "it is for another image"},
		"with its digest rewritten":     {on: digest, tagged: key.simpleSignature(theirs, ours), cause: "what it signs was changed"},
		"of something else":             {on: digest, tagged: key.simpleSignature(noSignature, noSignature), cause: "no image signature"},
		"a bundle by another key":       {on: digest, referrer: stranger.bundle(signPredicate, digest), cause: "not made with this key"},
		"another image's bundle":        {on: digest, referrer: key.bundle(signPredicate, other), cause: "it is for another image"},
		"an attestation, passed as one": {on: digest, referrer: key.bundle("https://in-toto.io/attestation/test-result/v0.1", digest), cause: "no image signature"},
	} {
		t.Run(title, func(t *testing.T) {
			r := newRegistry(t, registry.WithReferrersSupport(true))
			ref := r.push(t, "1", index)
			if c.tagged != nil {
				r.push(t, "sha256-"+c.on.Hex+".sig", c.tagged)
			}
			if c.referrer != nil {
				referrer := mutate.Subject(c.referrer, *must(partial.Descriptor(img))).(v1.Image)
				require.NoError(t, remote.Write(must(name.NewTag(ref)).Digest(must(referrer.Digest()).String()), referrer))
			}
			v, err := must(Resolve(t.Context(), ref)).Verify(t.Context(), VerifyOptions{Key: key})
			if c.cause != "" {
				requireRejected(t, err, c.cause)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.on.String(), v.Signed)
		})
	}

	for _, archive := range []string{saved(t, dockerSaved(t, img)), layoutOf(t, index)} {
		_, err := Verify(t.Context(), archive, VerifyOptions{Key: key})
		requireRejected(t, err, "its signature: ")
	}
}
