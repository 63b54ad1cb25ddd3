package gate

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/testkit/fuzztest"
)

// FuzzPolicy holds that a policy that is accepted has lost none of its limits.
func FuzzPolicy(f *testing.F) {
	text, err := os.ReadFile(example)
	require.NoError(f, err)
	sample := regexp.MustCompile(`(?m)^keys:.*\n(  .*\n)*`).ReplaceAll(text, nil)
	require.NoError(f, new(Policy).decode(sample))
	dense := head + "waivers: [{scenario: a, check: b, reason: c}]\nlimits: {maxAge: 1h, minNodes: 2, minScratch: 16Gi, maxFailedAttempts: 0}\n"
	fuzztest.Run(f, [][]byte{sample, []byte(dense)}, func(t *testing.T, data []byte) {
		var p Policy
		if p.decode(data) != nil {
			return
		}
		docs, err := strictyaml.Documents(data)
		require.NoError(t, err)
		var given, kept struct{ Limits map[string]any }
		require.NoError(t, docs[0].Decode(&given))
		encoded, err := json.Marshal(p)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(encoded, &kept))
		require.Len(t, kept.Limits, len(given.Limits))
		require.Equal(t, p.Limits.MaxAge != "", p.maxAge > 0)
	})
}
