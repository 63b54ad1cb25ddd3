package strictyaml

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/fuzztest"
)

// FuzzManifests holds that neither a file's encoding nor its notation changes what is read.
func FuzzManifests(f *testing.F) {
	samples := [][]byte{
		[]byte(clean),
		[]byte("a: &a {b: 1, c: [x, 2.5, no]}\n---\nd: {<<: *a, b: ~}\ne: >-\n  folded\n  text\n"),
		[]byte("{\"kind\": \"Set\",\n\"members\": [{\"name\": \"\\u00e9\", \"votes\": 1}]}\n{\"a\": null}"),
	}
	fuzztest.Run(f, samples, func(t *testing.T, data []byte) {
		_ = Decode(data, new(document))
		want, err := Manifests(data)
		if err != nil {
			require.NotEmpty(t, err.Error())
			return
		}
		text, err := plainText(data)
		require.NoError(t, err)
		windows := byteOrderMark + strings.ReplaceAll(string(text), "\n", "\r\n")
		for _, saved := range []string{windows, inUTF16(binary.LittleEndian, windows)} {
			got, err := Manifests([]byte(saved))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
		for _, m := range want {
			again, err := Manifests(m.JSON)
			require.NoError(t, err)
			require.Len(t, again, 1)
			require.JSONEq(t, string(m.JSON), string(again[0].JSON))
		}
	})
}
