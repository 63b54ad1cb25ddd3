package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Limits on what an image may be, and unpack to. docs/reference/input.md states them.
const (
	maxLayers = 256
	maxImage  = 64 << 30
	// Programs and data shrink to a tenth at best. Zeros shrink to a thousandth, and freeUnpacking
	// leaves room for files of them.
	maxRatio      = 100
	freeUnpacking = 2 << 30
)

var errBomb = errors.New("it is refused as a decompression bomb")

func tooManyLayers(n int) error {
	return reject("it has %d layers, more than the limit of %d", n, maxLayers)
}

func tooLarge(layers []v1.Descriptor) bool {
	var total int64
	for _, layer := range layers {
		total += min(max(layer.Size, 0), maxImage+1)
	}
	return total > maxImage
}

// meter counts what goes into a decompressor and what comes out. It believes no declared size.
type meter struct{ packed, unpacked int64 }

// open is compression.open for a stream that fails once it has grown beyond the limits.
func (m *meter) open(c compression, packed io.Reader) (io.ReadCloser, error) {
	content, err := c.open(readerFunc(func(p []byte) (int, error) {
		n, err := packed.Read(p)
		m.packed += int64(n)
		return n, err
	}))
	if err != nil {
		return nil, err
	}
	return readCloser{readerFunc(func(p []byte) (int, error) {
		if m.unpacked > min(freeUnpacking+maxRatio*m.packed, maxImage) {
			return 0, fmt.Errorf("%w: %d MiB unpacked to %d MiB, and the limit is %d GiB plus %d times the packed size, or %d GiB in all",
				errBomb, m.packed>>20, m.unpacked>>20, freeUnpacking>>30, maxRatio, maxImage>>30)
		}
		n, err := content.Read(p)
		m.unpacked += int64(n)
		return n, err
	}), content.Close}, nil
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// sparseFiles sums the sizes of the entries of a tar stream that it does not hold in full.
type sparseFiles int64

func (s *sparseFiles) add(header *tar.Header) error {
	sparse := header.Typeflag == tar.TypeGNUSparse
	for record := range header.PAXRecords {
		sparse = sparse || strings.HasPrefix(record, "GNU.sparse.")
	}
	if !sparse {
		return nil
	}
	if header.Size > freeUnpacking-int64(*s) {
		return fmt.Errorf("%w: with %q, its sparse files are larger than the limit of %d GiB", errBomb, header.Name, freeUnpacking>>30)
	}
	*s += sparseFiles(header.Size)
	return nil
}
