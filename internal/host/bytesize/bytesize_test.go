package bytesize

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{"16Gi": 16 << 30, "16GiB": 16 << 30, "16G": 16 << 30, "16 gb": 16 << 30, "1.5Mi": 3 << 19, "7B": 7, "17179869184": 16 << 30, "16\u00a0GiB": 16 << 30, "0": 0} {
		var got Size
		require.NoError(t, got.Set(text), text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "-1Gi", "lots", "1,5G", "16Gx", "99Ei", "16", "0.5", "16i", "1 6G"} {
		require.Error(t, new(Size).Set(text), text)
	}
}
