package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	bufferSize = 256 << 10
	// maxWindow is what `zstd --long` uses. It bounds the memory that a layer can ask for.
	maxWindow = 128 << 20
)

// digester hashes what passes through it, and keeps the error that ended it.
type digester struct {
	ctx  context.Context
	r    io.Reader
	hash hash.Hash
	size int64
	err  error
}

func newDigester(ctx context.Context, r io.Reader) *digester {
	return &digester{ctx: ctx, r: r, hash: sha256.New()}
}

func (d *digester) Read(p []byte) (n int, err error) {
	if d.err = cmp.Or(d.err, d.ctx.Err()); d.err != nil {
		return 0, d.err
	}
	n, d.err = d.r.Read(p)
	d.hash.Write(p[:n])
	d.size += int64(n)
	return n, d.err
}

// drain reads what is left, and returns the digest of the whole.
func (d *digester) drain() (v1.Hash, error) {
	_, err := io.Copy(io.Discard, d)
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(d.hash.Sum(nil))}, err
}

// blobReader reads a blob that must match its descriptor.
type blobReader struct {
	*digester
	what   string
	want   v1.Descriptor
	closer io.Closer
}

// finish reads the rest, closes the blob, and judges it.
func (b *blobReader) finish() error {
	defer b.closer.Close()
	got, err := b.drain()
	switch {
	case err != nil && !wrongContent(err):
		return fmt.Errorf("%s %s: %w", b.what, b.want.Digest, err)
	case b.size > b.want.Size:
		return reject("%s %s is damaged: it is longer than its %d bytes", b.what, b.want.Digest, b.want.Size)
	case got != b.want.Digest || b.size != b.want.Size || err != nil:
		return reject("%s %s (%d bytes) is damaged: its content has the digest %s (%d bytes)", b.what, b.want.Digest, b.want.Size, got, b.size)
	}
	return nil
}

type compression string

const (
	plainTar compression = "not compressed"
	gzipped  compression = "compressed with gzip"
	zstdTar  compression = "compressed with zstd"
)

func compressionOf(r *bufio.Reader) compression {
	switch head, _ := r.Peek(4); {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b, 8}):
		return gzipped
	case bytes.Equal(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return zstdTar
	}
	return plainTar
}

// ociLayerTypes must be told truly, since runtimes believe them. Under Docker's types they look.
var ociLayerTypes = map[compression]types.MediaType{plainTar: types.OCIUncompressedLayer, gzipped: types.OCILayer, zstdTar: types.OCILayerZStd}

func (c compression) fits(kind types.MediaType) bool {
	return kind == ociLayerTypes[c] || kind == types.DockerLayer || kind == types.DockerUncompressedLayer ||
		(c == zstdTar && kind == types.DockerUncompressedLayer+".zstd")
}

func (c compression) open(r io.Reader) (io.ReadCloser, error) {
	switch c {
	case gzipped:
		return gzip.NewReader(r)
	case zstdTar:
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// walker reads a layer's tar stream. What it saw counts only if readLayer returns no error.
type walker func(layer io.Reader) error

// entries makes a walker that visits each entry.
func entries(visit func(header *tar.Header, content io.Reader)) walker {
	return func(layer io.Reader) error {
		var holes sparseFiles
		for archive := tar.NewReader(layer); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := holes.add(header); err != nil {
				return err
			}
			visit(header, archive)
		}
	}
}

var skim = entries(func(*tar.Header, io.Reader) {})

// readLayer checks a layer's size, digest, media type, tar stream and diff id, in one pass.
func (img *Image) readLayer(ctx context.Context, from origin, i int, walk walker) error {
	blob, err := from.stream(ctx, "layer", img.manifest.Layers[i])
	if err != nil {
		return err
	}
	// A layer may be read again, and counts once.
	img.meters[i] = meter{}
	if i > 0 {
		img.meters[i] = img.meters[i-1]
	}
	diffID, unreadable := unpack(ctx, blob, &img.meters[i], walk)
	// Damage explains whatever else went wrong, so it is reported first.
	switch err := cmp.Or(blob.finish(), ctx.Err()); {
	case err != nil:
		return err
	case unreadable != nil:
		return reject("layer %s cannot be unpacked: %w", blob.want.Digest, unreadable)
	case diffID != img.config.RootFS.DiffIDs[i]:
		return reject("layer %s is damaged or misplaced: it has the diff id %s, and the configuration lists %s",
			blob.want.Digest, diffID, img.config.RootFS.DiffIDs[i])
	}
	return nil
}

func unpack(ctx context.Context, blob *blobReader, m *meter, walk walker) (diffID v1.Hash, err error) {
	buffered := bufio.NewReaderSize(blob, bufferSize)
	packing := compressionOf(buffered)
	if !packing.fits(blob.want.MediaType) {
		return diffID, fmt.Errorf("it has the media type %q, but is %s", blob.want.MediaType, packing)
	}
	if packing == plainTar {
		return blob.want.Digest, walk(buffered)
	}
	content, err := m.open(packing, buffered)
	if err != nil {
		return diffID, err
	}
	defer content.Close()
	plain := newDigester(ctx, content)
	if err := walk(bufio.NewReaderSize(plain, bufferSize)); err != nil {
		return diffID, err
	}
	return plain.drain()
}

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
