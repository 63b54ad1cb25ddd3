package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/version"
)

func TestAnArchiveIsInItsSystemsFormatAndAlwaysTheSame(t *testing.T) {
	content := files{"bin/assay": []byte("program"), "LICENSE": []byte("terms"), "NOTICE": nil}
	pack := func(target, name string) *bytes.Reader {
		first, err := content.pack("assay-audit", target)
		require.NoError(t, err)
		second, err := content.pack("assay-audit", target)
		require.NoError(t, err)
		require.Equal(t, first, second)
		require.Contains(t, first, name)
		return bytes.NewReader(first[name])
	}

	folder := "assay-audit-" + version.Number + "-windows-arm64"
	packed := pack("windows/arm64", folder+".zip")
	zipped, err := zip.NewReader(packed, packed.Size())
	require.NoError(t, err)
	require.Len(t, zipped.File, 4)
	require.True(t, packedAt.Equal(zipped.File[0].Modified))
	for name, want := range (files{"bin/assay": content["bin/assay"], sumsFile: content.sums()}) {
		got, err := fs.ReadFile(zipped, folder+"/"+name)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	folder = "assay-audit-" + version.Number + "-darwin-arm64"
	plain, err := gzip.NewReader(pack("darwin/arm64", folder+".tar.gz"))
	require.NoError(t, err)
	modes := map[string]int64{}
	archive := tar.NewReader(plain)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		modes[header.Name] = header.Mode
	}
	require.Equal(t, map[string]int64{folder + "/bin/assay": 0o755, folder + "/LICENSE": 0o644, folder + "/NOTICE": 0o644, folder + "/SHA256SUMS": 0o644}, modes)
}

func TestAMistypedTargetIsRefused(t *testing.T) {
	_, err := chooseTargets([]string{"linux/amd64", "macos/arm64"})
	require.ErrorContains(t, err, `there is no target "macos/arm64"`)
}
