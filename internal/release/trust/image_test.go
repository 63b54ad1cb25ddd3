package trust_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/trust"
)

// The forms here follow cosign's specifications. e2e/qualify has signatures by cosign itself.
const (
	simpleSigningType = "cosign container image signature"
	signPredicate     = "https://sigstore.dev/cosign/sign/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testKey struct{ ed25519.PrivateKey }

func newKey() testKey {
	_, private, err := ed25519.GenerateKey(nil)
	return testKey{must(private, err)}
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
	return holding(shown, "application/vnd.dev.cosign.simplesigning.v1+json", map[string]string{"dev.cosignproject.cosign/signature": signature})
}

func (k testKey) bundle(predicate string, digest v1.Hash) v1.Image {
	const kind = "application/vnd.in-toto+json"
	payload := fmt.Appendf(nil, `{"predicateType":%q,"subject":[{"digest":{"sha256":%q}}]}`, predicate, digest.Hex)
	envelope := must(json.Marshal(dsse.Envelope{
		PayloadType: kind, Payload: base64.StdEncoding.EncodeToString(payload),
		Signatures: []dsse.Signature{{Sig: base64.StdEncoding.EncodeToString(ed25519.Sign(k.PrivateKey, dsse.PAE(kind, payload)))}},
	}))
	return holding(must(trust.Marshal(must(trust.NewBundle(envelope, "key", nil)))), "application/vnd.dev.sigstore.bundle.v0.3+json", nil)
}

func newImage() v1.Image {
	img := must(random.Image(64, 1))
	return must(mutate.ConfigFile(img, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: must(img.ConfigFile()).RootFS}))
}

func TestImageSignatures(t *testing.T) {
	key, stranger, img := newKey(), newKey(), newImage()
	t.Setenv("PUBLIC_KEY", string(must(evidence.NewPublicKey(key.Public())).PEM()))
	signers := must(trust.Load([]string{"env://PUBLIC_KEY"}, nil, ""))
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "amd64"}}})
	digest, indexDigest, other := must(img.Digest()), must(index.Digest()), must(newImage().Digest())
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
		"an attestation, passed as one": {on: digest, referrer: key.bundle(evidence.PredicateType, digest), cause: "no image signature"},
		"an empty bundle":               {on: digest, referrer: holding([]byte("{}"), "application/vnd.dev.sigstore.bundle.v0.3+json", nil), cause: "unreadable"},
	} {
		t.Run(title, func(t *testing.T) {
			server := httptest.NewServer(registry.New(registry.WithReferrersSupport(true), registry.Logger(log.New(io.Discard, "", 0))))
			defer server.Close()
			ref := must(name.NewTag(server.Listener.Addr().String() + "/operator:1"))
			require.NoError(t, remote.WriteIndex(ref, index))
			if c.tagged != nil {
				require.NoError(t, remote.Write(ref.Tag("sha256-"+c.on.Hex+".sig"), c.tagged))
			}
			if c.referrer != nil {
				referrer := mutate.Subject(c.referrer, *must(partial.Descriptor(img))).(v1.Image)
				require.NoError(t, remote.Write(ref.Digest(must(referrer.Digest()).String()), referrer))
			}
			v, err := must(image.Resolve(t.Context(), ref.String())).Verify(t.Context(), image.VerifyOptions{Signers: signers})
			if c.cause != "" {
				require.ErrorAs(t, err, new(image.Rejection))
				require.ErrorContains(t, err, c.cause)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.on.String(), v.Signed)
		})
	}
}
