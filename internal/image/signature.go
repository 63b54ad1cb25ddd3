package image

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// The names in cosign's signature and bundle specifications.
const (
	simpleSigningMedia  = "application/vnd.dev.cosign.simplesigning.v1+json"
	simpleSigningType   = "cosign container image signature"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	bundleMediaPrefix   = "application/vnd.dev.sigstore.bundle"
	statementMedia      = "application/vnd.in-toto+json"
	signPredicate       = "https://sigstore.dev/cosign/sign/v1"
)

// Key checks signatures.
type Key interface {
	Verify(message, signature []byte) error
}

var errOtherKey = errors.New("it was not made with this key, or what it signs was changed")

// signedBy returns the digest that key signed. A signed index covers the manifest that it lists.
func (img *Image) signedBy(ctx context.Context, key Key) (string, error) {
	if img.from.signatures == nil {
		return "", reject("a `docker save` archive holds none; give the image in its registry, or a layout from `cosign save`")
	}
	digests := []string{img.Manifest}
	if img.Index != "" {
		digests = []string{img.Index, img.Manifest}
	}
	var refusals []string
	var unread error
	for _, digest := range digests {
		holders, err := img.from.signatures(digest)
		unread = errors.Join(unread, err)
		for _, holder := range holders {
			signed, refused, err := img.from.findSignature(ctx, holder, key, digests)
			if signed != "" {
				return signed, nil
			}
			refusals, unread = append(refusals, refused...), errors.Join(unread, err)
		}
	}
	slices.Sort(refusals)
	switch {
	case unread != nil:
		return "", unread
	case len(refusals) == 0:
		return "", reject("there is no cosign signature for %s", strings.Join(digests, " or "))
	}
	return "", reject("%s", strings.Join(slices.Compact(refusals), "; "))
}

// findSignature returns the one of digests that a layer of holder signs, or why each layer will not do.
func (from origin) findSignature(ctx context.Context, holder v1.Descriptor, key Key, digests []string) (signed string, refusals []string, unread error) {
	var manifest v1.Manifest
	if _, err := from.document(ctx, "signature manifest", holder, &manifest); err != nil {
		return "", nil, err
	}
	for _, layer := range manifest.Layers {
		check := checkBundle
		if layer.MediaType == simpleSigningMedia {
			check = checkSimpleSigning
		} else if !strings.HasPrefix(string(layer.MediaType), bundleMediaPrefix) {
			continue
		}
		content, err := from.readSmall(ctx, "signature", layer)
		if err != nil {
			unread = errors.Join(unread, err)
			continue
		}
		subjects, err := check(layer, content, key)
		if err != nil {
			refusals = append(refusals, err.Error())
			continue
		}
		if i := slices.IndexFunc(digests, func(digest string) bool { return slices.Contains(subjects, digest) }); i >= 0 {
			return digests[i], nil, nil
		}
		refusals = append(refusals, fmt.Sprintf("it is for another image, %q", subjects))
	}
	return "", refusals, unread
}

// checkSimpleSigning reads what cosign 2 writes, and returns the digest that it signs.
func checkSimpleSigning(layer v1.Descriptor, payload []byte, key Key) ([]string, error) {
	signature, err := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
	if err != nil || key.Verify(payload, signature) != nil {
		return nil, errOtherKey
	}
	var claim struct {
		Critical struct {
			Type  string
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
	}
	if json.Unmarshal(payload, &claim) != nil || claim.Critical.Type != simpleSigningType {
		return nil, errors.New("the key signed something that is no image signature")
	}
	return []string{claim.Critical.Image.Digest}, nil
}

// checkBundle reads what cosign 3 writes. An attestation has the same form, but signs no image: the
// key may have attested that the image failed.
func checkBundle(_ v1.Descriptor, content []byte, key Key) ([]string, error) {
	type signature struct{ Sig []byte }
	var bundle struct {
		DSSEEnvelope struct {
			Payload     []byte
			PayloadType string
			Signatures  []signature
		}
	}
	if err := json.Unmarshal(content, &bundle); err != nil {
		return nil, fmt.Errorf("its bundle is unreadable: %w", err)
	}
	e := bundle.DSSEEnvelope
	message := dsse.PAE(e.PayloadType, e.Payload)
	if !slices.ContainsFunc(e.Signatures, func(s signature) bool { return key.Verify(message, s.Sig) == nil }) {
		return nil, errOtherKey
	}
	var statement struct {
		PredicateType string
		Subject       []struct{ Digest struct{ SHA256 string } }
	}
	if e.PayloadType != statementMedia || json.Unmarshal(e.Payload, &statement) != nil || statement.PredicateType != signPredicate {
		return nil, errors.New("the key signed something that is no image signature")
	}
	var subjects []string
	for _, subject := range statement.Subject {
		subjects = append(subjects, "sha256:"+subject.Digest.SHA256)
	}
	return subjects, nil
}
