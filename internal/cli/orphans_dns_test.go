package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestZoneFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "zone.yaml")
	write := func(entries string) {
		require.NoError(t, os.WriteFile(file, []byte("apiVersion: v1\nkind: Secret\nmetadata: {name: corp}\n"+entries), 0o600))
	}
	write("stringData: {server: '127.0.0.1:1', zone: example.test, keySecret: c2VjcmV0}\ndata: {keyName: YXNzYXk=}")
	zones, err := readZones([]string{file})
	require.NoError(t, err)
	require.Len(t, zones, 1)
	require.Equal(t, "assay.", zones[0].Key.Name)

	write("stringData: {zone: example.test}")
	_, err = readZones([]string{file})
	require.ErrorContains(t, err, "zone.yaml: the Secret corp: the entry server must be")
}
