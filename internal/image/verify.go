package image

import (
	"context"
	"errors"
	"fmt"
)

// VerifyOptions ask for more than that the image is whole.
type VerifyOptions struct {
	// Base, with Replaced, asks for proof that the image is Base with that one file changed.
	Base     *Image
	Replaced string
	// SHA256, if set, is the hash that the new file must have.
	SHA256 string
	// Signers, if set, are those of whom one must have signed the image with cosign.
	Signers Signers
}

// Verification is what Verify established.
type Verification struct {
	Pin
	Layers int   `json:"layers"`
	Bytes  int64 `json:"bytes"`
	// Replaced is set when a base was given.
	Replaced *Replacement `json:"replaced,omitempty"`
	// Signed is the digest that was signed: the index's or the manifest's.
	Signed string `json:"signed,omitempty"`
}

// Verify resolves a source and verifies its image.
func Verify(ctx context.Context, source string, o VerifyOptions) (Pin, error) {
	img, err := Resolve(ctx, source)
	if err != nil {
		return Pin{}, err
	}
	v, err := img.Verify(ctx, o)
	return v.Pin, err
}

// Verify streams every layer, and reports all that are at fault. It writes nothing.
func (img *Image) Verify(ctx context.Context, o VerifyOptions) (Verification, error) {
	v, err := img.verify(ctx, o)
	if err != nil {
		return Verification{}, img.named(err)
	}
	return v, nil
}

func (img *Image) verify(ctx context.Context, o VerifyOptions) (v Verification, err error) {
	v = Verification{Pin: img.Pin, Layers: len(img.manifest.Layers)}
	var change *comparison
	if o.Base != nil {
		if change, err = compare(o.Base, img, o.Replaced); err != nil {
			return v, err
		}
	} else if o.Replaced != "" || o.SHA256 != "" {
		return v, badSource("a replaced file can be proven only against a base")
	}
	var faults []error
	for i, layer := range img.manifest.Layers {
		walk := skim
		if change != nil {
			walk = change.walker(i)
		}
		if err := img.readLayer(ctx, img.from, i, walk); errors.As(err, new(Rejection)) && !errors.Is(err, errBomb) {
			faults = append(faults, err)
		} else if err != nil {
			return v, errors.Join(append(faults, err)...)
		}
		v.Bytes += layer.Size
	}
	if len(faults) > 0 {
		return v, errors.Join(faults...)
	}
	if change != nil {
		if v.Replaced, err = change.conclude(o.SHA256); err != nil {
			return v, err
		}
	}
	if o.Signers != nil {
		if v.Signed, err = img.signedBy(ctx, o.Signers); err != nil {
			return v, fmt.Errorf("its signature: %w", err)
		}
	}
	return v, nil
}
