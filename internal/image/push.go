package image

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// RepositoryUnder names a repository below a prefix, whose registry has no default.
func RepositoryUnder(prefix, last string) (name.Repository, error) {
	repo, err := name.NewRepository(strings.TrimSuffix(prefix, "/")+"/"+strings.ToLower(last), name.StrictValidation)
	if err != nil {
		return repo, badSource("%q is not of the form HOST[:PORT][/PATH]: %w", prefix, err)
	}
	return repo, nil
}

// Push copies a stored image, byte for byte, and returns its pin with the reference that it has there.
func (s *Store) Push(ctx context.Context, pin Pin, to name.Repository) (Pin, error) {
	img, err := s.resolve(ctx, pin)
	if err != nil {
		return pin, err
	}
	// A registry may drop what has no tag. This one can never need to move.
	p, err := newPublisher(img, Release{Tag: to.Tag("assay-" + img.descriptor.Digest.Hex)})
	if err != nil {
		return pin, err
	}
	for _, step := range []func(context.Context) error{p.push, p.tag, p.downloadTag} {
		// Whatever the registry does wrong, it is no rejection of the image.
		if err := step(ctx); err != nil {
			return pin, fmt.Errorf("pushing to %s: %s", to, err.Error())
		}
	}
	pin.Reference = p.own.origin(ctx, img.descriptor).repository + "@" + pin.Manifest
	return pin, nil
}
