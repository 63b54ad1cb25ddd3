package image

import (
	"archive/tar"
	"bytes"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// zeros returns a zstd stream of a tar archive with one file of that many MiB, a multiple of 16.
func zeros(mebibytes int) []byte {
	var header bytes.Buffer
	must(0, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "zeros", Size: int64(mebibytes) << 20}))
	packer := must(zstd.NewWriter(nil))
	return append(packer.EncodeAll(header.Bytes(), nil), bytes.Repeat(packer.EncodeAll(make([]byte, 16<<20), nil), mebibytes/16)...)
}

// sparse returns a tar archive with a file of that size, of which it holds one byte.
func sparse(size string) []byte {
	holed := file("holed", 0o644, "x")
	// The writer refuses the real names.
	holed.PAXRecords = map[string]string{"GNU.SPARSE.map": "0,1", "GNU.SPARSE.numblocks": "1", "GNU.SPARSE.size": size}
	return bytes.ReplaceAll(tarBytes(holed), []byte("GNU.SPARSE"), []byte("GNU.sparse"))
}

func TestBombsAreRefused(t *testing.T) {
	withSparse := func(size string) string {
		d := baseDraft()
		d.stream = func([]byte) []byte { return sparse(size) }
		return d.write().save(t)
	}
	_, err := Verify(t.Context(), withSparse("1000000"), VerifyOptions{})
	require.NoError(t, err)

	// Each of these layers is within the limit by itself.
	layer := zeros(1536)
	d := baseDraft()
	d.layers = slices.Repeat(d.layers[:1], maxLayers)
	d.manifest = func(m *v1.Manifest) {
		for i := range m.Layers {
			m.Layers[i] = v1.Descriptor{MediaType: types.OCILayerZStd, Digest: digestOf(layer), Size: int64(len(layer))}
		}
	}
	layered := d.write()
	layered.items = append(layered.items[:3], file(layoutPath(digestOf(layer)), 0o644, string(layer)))

	for name, source := range map[string]string{
		"layers":          layered.save(t),
		"an archive":      saved(t, zeros(1<<16)),
		"a sparse layer":  withSparse("1000000000000"),
		"a sparse member": saved(t, sparse("1000000000000")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := Verify(t.Context(), source, VerifyOptions{})
			requireRejected(t, err, "decompression bomb")
			require.Equal(t, 1, strings.Count(err.Error(), "bomb"), "it must stop at the first")
		})
	}
}

func TestOversizedImagesAreRefusedUnread(t *testing.T) {
	many, large := baseDraft(), baseDraft()
	many.layers = slices.Repeat(many.layers[:1], maxLayers+1)
	large.manifest = func(m *v1.Manifest) { m.Layers[0].Size, m.Layers[1].Size = 1<<63-1, 1<<63-1 }
	for cause, w := range map[string]written{"more than the limit of 256": many.write(), "larger than the limit of 64 GiB": large.write()} {
		_, err := Resolve(t.Context(), w.unpack(t))
		requireRejected(t, err, cause)
	}
}
