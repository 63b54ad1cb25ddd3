package trust

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/cosign/v2/pkg/cosign"
	rekorbundle "github.com/sigstore/cosign/v2/pkg/cosign/bundle"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	"github.com/sigstore/cosign/v2/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore/pkg/signature/payload"
)

var (
	errOtherKey    = errors.New("it was not made with this key, or what it signs was changed")
	errNoSignature = errors.New("the signer signed something that is no image signature")
)

// Signed returns the digests that a layer of cosign 2 or 3 signs, if one of the signers made it.
func (s Signers) Signed(ctx context.Context, layer v1.Descriptor, content []byte) ([]string, error) {
	ways := slices.Concat(s.byKey, s.byIdentity)
	if layer.MediaType == types.SimpleSigningMediaType {
		return signedSimply(ctx, layer.Annotations, content, ways)
	}
	var b bundle.Bundle
	if err := b.UnmarshalJSON(content); err != nil {
		return nil, fmt.Errorf("its bundle is unreadable: %w", err)
	}
	result, err := verifyBundle(&b, ways)
	if err != nil {
		return nil, err
	}
	// An attestation has the same form, but may say that the image failed.
	if result.Statement.GetPredicateType() != types.CosignSignPredicateType {
		return nil, errNoSignature
	}
	var digests []string
	for _, subject := range result.Statement.GetSubject() {
		digests = append(digests, "sha256:"+subject.GetDigest()["sha256"])
	}
	return digests, nil
}

// signedSimply reads what cosign 2 writes.
func signedSimply(ctx context.Context, annotations map[string]string, content []byte, ways []cosign.CheckOpts) ([]string, error) {
	err := anyOf(ways, func(way *cosign.CheckOpts) error {
		var proofs []static.Option
		if way.SigVerifier == nil {
			var entry rekorbundle.RekorBundle
			err := json.Unmarshal([]byte(annotations[static.BundleAnnotationKey]), &entry)
			if _, text := entry.Payload.Body.(string); err != nil || !text || annotations[static.CertificateAnnotationKey] == "" {
				return errors.New("it has no certificate with a log entry, so no identity made it")
			}
			proofs = []static.Option{static.WithBundle(&entry), static.WithCertChain([]byte(annotations[static.CertificateAnnotationKey]), nil)}
		}
		signature, err := static.NewSignature(content, annotations[static.SignatureAnnotationKey], proofs...)
		if err == nil {
			_, err = cosign.VerifyImageSignature(ctx, signature, v1.Hash{}, way)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var claim payload.SimpleContainerImage
	if json.Unmarshal(content, &claim) != nil || claim.Critical.Type != payload.CosignSignatureType {
		return nil, errNoSignature
	}
	return []string{claim.Critical.Image.DockerManifestDigest}, nil
}
