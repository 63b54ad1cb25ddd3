package image

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	envelopeMedia = "application/vnd.dsse.envelope.v1+json"
	bundleMedia   = bundleMediaPrefix + ".v0.3+json"
	emptyMedia    = "application/vnd.oci.empty.v1+json"
)

// Attestation is one signed statement, in the two forms that cosign looks for.
type Attestation struct {
	PredicateType string
	// Envelope goes under a tag, with Annotations, for cosign 2.
	Envelope    []byte
	Annotations map[string]string
	// Bundle goes among the image's referrers, for cosign 3.
	Bundle []byte
}

func blobOf(content []byte, kind types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: kind, Digest: digestOf(content), Size: int64(len(content))}
}

func holds(content []byte) func(v1.Descriptor) bool {
	return func(d v1.Descriptor) bool { return d.Digest == digestOf(content) }
}

// attachEnvelopes adds to the attestations that are there.
func (p publisher) attachEnvelopes(ctx context.Context) error {
	tag := p.own.attachment(p.img.Manifest, "att")
	holder := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	found, err := p.own.get(ctx, tag)
	if err == nil {
		holder, err = found.Image()
	} else if notFound(err) {
		err = nil
	}
	if err != nil {
		return err
	}
	for _, a := range p.Attestations {
		manifest, err := holder.Manifest()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(manifest.Layers, holds(a.Envelope)) {
			continue
		}
		holder, err = mutate.Append(holder, mutate.Addendum{Layer: static.NewLayer(a.Envelope, envelopeMedia), Annotations: a.Annotations})
		if err != nil {
			return err
		}
	}
	return p.pusher.Push(ctx, tag, holder)
}

func (p publisher) downloadEnvelopes(ctx context.Context, from origin) error {
	found, err := p.check.get(ctx, p.check.attachment(p.img.Manifest, "att"))
	if err != nil {
		return err
	}
	holder, err := v1.ParseManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return err
	}
	if _, err := from.readSmall(ctx, "attestations' configuration", holder.Config); err != nil {
		return err
	}
	for _, a := range p.Attestations {
		i := slices.IndexFunc(holder.Layers, holds(a.Envelope))
		if i < 0 {
			return reject("the registry did not keep the attestation %s", digestOf(a.Envelope))
		}
		if _, err := from.readSmall(ctx, "attestation", holder.Layers[i]); err != nil {
			return err
		}
	}
	return nil
}

var emptyConfig = []byte("{}")

// referrer is the manifest that ties a bundle to the image. Unlike cosign's it has no date, so that
// publishing again adds nothing.
func (p publisher) referrer(a Attestation) ([]byte, error) {
	subject := blobOf(p.img.rawManifest, p.img.descriptor.MediaType)
	return json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: bundleMedia, Subject: &subject,
		Config: blobOf(emptyConfig, emptyMedia), Layers: []v1.Descriptor{blobOf(a.Bundle, bundleMedia)},
		Annotations: map[string]string{"dev.sigstore.bundle.content": "dsse-envelope", "dev.sigstore.bundle.predicateType": a.PredicateType},
	})
}

func (p publisher) attachBundles(ctx context.Context) error {
	for _, a := range p.Attestations {
		for _, blob := range []v1.Layer{static.NewLayer(emptyConfig, emptyMedia), static.NewLayer(a.Bundle, bundleMedia)} {
			if err := p.pusher.Upload(ctx, p.own.Repository, blob); err != nil {
				return err
			}
		}
		manifest, err := p.referrer(a)
		if err != nil {
			return err
		}
		if err := p.pusher.Put(ctx, p.own.Digest(digestOf(manifest).String()), rawManifest{manifest, types.OCIManifestSchema1}); err != nil {
			return err
		}
	}
	return nil
}

func (p publisher) downloadBundles(ctx context.Context, from origin) error {
	listed, err := p.check.referrers(ctx, p.img.Manifest)
	if err != nil {
		return err
	}
	for _, a := range p.Attestations {
		content, err := p.referrer(a)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(listed, holds(content)) {
			return reject("the registry does not list the bundle %s among the image's referrers", digestOf(a.Bundle))
		}
		for _, part := range []v1.Descriptor{blobOf(content, types.OCIManifestSchema1), blobOf(emptyConfig, emptyMedia), blobOf(a.Bundle, bundleMedia)} {
			if _, err := from.readSmall(ctx, "bundle", part); err != nil {
				return err
			}
		}
	}
	return nil
}
