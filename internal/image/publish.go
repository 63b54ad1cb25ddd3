package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Release says where an image goes, and with what.
type Release struct {
	Tag          name.Tag
	Attestations []Attestation
	// Anonymous makes the checking download go without credentials.
	Anonymous bool
}

// ParseTag reads a release's name. Neither the registry nor the tag has a default.
func ParseTag(text string) (name.Tag, error) {
	tag, err := name.NewTag(text, name.StrictValidation)
	if err != nil {
		return tag, badSource("%q is not of the form REGISTRY/REPOSITORY:TAG: %w", text, err)
	}
	return tag, nil
}

type publisher struct {
	Release
	img    *Image
	pusher *remote.Pusher
	// own reads with the user's credentials, and check as the checking download should.
	own, check repository
}

func newPublisher(img *Image, r Release) (publisher, error) {
	p := publisher{Release: r, img: img}
	credentials := userCredentials
	if r.Anonymous {
		credentials = noCredentials
	}
	var errs [3]error
	p.pusher, errs[0] = remote.NewPusher(userCredentials, watchedTransport())
	p.own, errs[1] = newRepository(r.Tag.Context(), userCredentials)
	p.check, errs[2] = newRepository(r.Tag.Context(), credentials)
	return p, errors.Join(errs[:]...)
}

// Publish pushes the linux/amd64 manifest and its blobs byte for byte, attaches the attestations, and
// downloads all of it again. The tag comes last, so that it never names what was not checked.
// Publishing the same image again changes nothing, and finishes what was interrupted.
func (img *Image) Publish(ctx context.Context, r Release) error {
	p, err := newPublisher(img, r)
	if err != nil {
		return err
	}
	// Some registries deny a repository that does not exist yet, so only the later look must succeed.
	if _, err := p.tagged(ctx); errors.As(err, new(Rejection)) {
		return err
	}
	for _, step := range []struct {
		doing string
		do    func(context.Context) error
	}{
		{"pushing the image", p.push},
		{"attaching the attestations", p.attachEnvelopes},
		{"attaching the attestations' bundles", p.attachBundles},
		{"downloading the image again, before tagging it", p.download},
		{"tagging the image", p.tag},
		{"downloading the tag again", p.downloadTag},
	} {
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("%s: %s: %w", r.Tag, step.doing, err)
		}
	}
	return nil
}

// tagged reports whether the tag names the image already, and refuses one that names another.
func (p publisher) tagged(ctx context.Context) (bool, error) {
	found, err := p.own.get(ctx, p.Tag)
	switch {
	case notFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot tell whether the tag is free: %w", err)
	case found.Digest != p.img.descriptor.Digest:
		return false, reject("the tag %s already names %s, and is not moved to %s; choose a new tag", p.Tag, found.Digest, p.img.Manifest)
	}
	return true, nil
}

func (p publisher) push(ctx context.Context) error {
	for _, blob := range append([]v1.Descriptor{p.img.manifest.Config}, p.img.manifest.Layers...) {
		layer, err := partial.CompressedToLayer(originBlob{p.img.from, blob})
		if err != nil {
			return err
		}
		if err := p.pusher.Upload(ctx, p.own.Repository, layer); err != nil {
			return err
		}
	}
	return p.pusher.Put(ctx, p.own.Digest(p.img.Manifest), p.img.raw())
}

func (p publisher) download(ctx context.Context) error {
	from := p.check.origin(ctx, p.img.descriptor)
	img, err := resolve(ctx, p.check.Digest(p.img.Manifest).String(), from)
	if err != nil {
		return err
	}
	if _, err := img.Verify(ctx, VerifyOptions{}); err != nil {
		return err
	}
	return errors.Join(p.downloadEnvelopes(ctx, from), p.downloadBundles(ctx, from))
}

func (p publisher) tag(ctx context.Context) error {
	if done, err := p.tagged(ctx); done || err != nil {
		return err
	}
	return p.pusher.Put(ctx, p.Tag, p.img.raw())
}

func (p publisher) downloadTag(ctx context.Context) error {
	found, err := p.check.get(ctx, p.Tag)
	switch {
	case notFound(err):
		return reject("the registry did not keep the tag")
	case err == nil && found.Digest != p.img.descriptor.Digest:
		return reject("the registry serves %s under it, not %s", found.Digest, p.img.Manifest)
	}
	return err
}

// rawManifest and originBlob give go-containerregistry the bytes that were verified.
type rawManifest struct {
	content []byte
	kind    types.MediaType
}

func (img *Image) raw() rawManifest { return rawManifest{img.rawManifest, img.descriptor.MediaType} }

func (m rawManifest) RawManifest() ([]byte, error)        { return m.content, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.kind, nil }

type originBlob struct {
	from origin
	blob v1.Descriptor
}

func (b originBlob) Digest() (v1.Hash, error)            { return b.blob.Digest, nil }
func (b originBlob) Size() (int64, error)                { return b.blob.Size, nil }
func (b originBlob) MediaType() (types.MediaType, error) { return b.blob.MediaType, nil }
func (b originBlob) Compressed() (io.ReadCloser, error)  { return b.from.open(b.blob) }

// RepositoryUnder names a repository below a prefix, whose registry has no default.
func RepositoryUnder(prefix, last string) (name.Repository, error) {
	repo, err := name.NewRepository(strings.TrimSuffix(prefix, "/")+"/"+strings.ToLower(last), name.StrictValidation)
	if err != nil {
		return repo, badSource("%q is not of the form HOST[:PORT][/PATH]: %w", prefix, err)
	}
	return repo, nil
}

// ParseRepository reads a repository's name, whose registry has no default.
func ParseRepository(text string) (name.Repository, error) {
	repo, err := name.NewRepository(text, name.StrictValidation)
	if err != nil {
		return repo, badSource("%q is not of the form HOST[:PORT]/PATH: %w", text, err)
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
