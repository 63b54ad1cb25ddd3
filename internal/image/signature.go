package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The names in cosign's signature and bundle specifications.
const (
	simpleSigningMedia = "application/vnd.dev.cosign.simplesigning.v1+json"
	bundleMediaPrefix  = "application/vnd.dev.sigstore.bundle"
)

// Signers judge the signatures that this package finds.
type Signers interface {
	// Signed returns the digests that a layer signs, or why it is no signature by one of the signers.
	Signed(ctx context.Context, layer v1.Descriptor, content []byte) ([]string, error)
}

// signedBy returns the digest that one of the signers signed. A signed index covers the manifest that it lists.
func (img *Image) signedBy(ctx context.Context, signers Signers) (string, error) {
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
			signed, refused, err := img.from.findSignature(ctx, holder, signers, digests)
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
func (from origin) findSignature(ctx context.Context, holder v1.Descriptor, signers Signers, digests []string) (signed string, refusals []string, unread error) {
	var manifest v1.Manifest
	if _, err := from.document(ctx, "signature manifest", holder, &manifest); err != nil {
		return "", nil, err
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType != simpleSigningMedia && !strings.HasPrefix(string(layer.MediaType), bundleMediaPrefix) {
			continue
		}
		content, err := from.readSmall(ctx, "signature", layer)
		if err != nil {
			unread = errors.Join(unread, err)
			continue
		}
		subjects, err := signers.Signed(ctx, layer, content)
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
