package evidence

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

func fileOf(path string, data []byte) File {
	return File{Path: path, Size: int64(len(data)), SHA256: hashOf(data)}
}

func hashFile(folder fs.FS, path string) (File, error) {
	file, err := folder.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return File{Path: path, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

func sortedFiles(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
}

// formatSums writes the list that sha256sum -c reads.
func formatSums(files []File) []byte {
	var sums bytes.Buffer
	for _, file := range sortedFiles(files) {
		fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, file.Path)
	}
	return sums.Bytes()
}
