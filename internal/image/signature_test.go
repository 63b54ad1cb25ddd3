package image

import (
	"context"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// anyone accepts every signature. The tests of real ones are beside the package that judges them.
type anyone struct{ digest v1.Hash }

func (a anyone) Signed(context.Context, v1.Descriptor, []byte) ([]string, error) {
	return []string{a.digest.String()}, nil
}

func TestAnArchiveWithoutSignaturesIsNotSigned(t *testing.T) {
	img := imageFor("amd64")
	for _, archive := range []string{saved(t, dockerSaved(t, img)), layoutOf(t, indexOf(imageFor("arm64"), img))} {
		_, err := Verify(t.Context(), archive, VerifyOptions{Signers: anyone{must(img.Digest())}})
		requireRejected(t, err, "its signature: ")
	}
}
