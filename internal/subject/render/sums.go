package render

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ChartSums lists the release's name, and the hashes of a chart's files and of the values.
func ChartSums(path string, values []string, release string) ([]byte, error) {
	sums := fmt.Appendf(nil, "release %q\n", release)
	var add func(name, path string) error
	add = func(name, path string) error {
		info, err := os.Stat(path) // Helm follows links.
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			sums = fmt.Appendf(sums, "%x %q\n", sha256.Sum256(data), name)
			return err
		}
		var entries []fs.DirEntry
		if info.IsDir() {
			entries, err = os.ReadDir(path)
		}
		for _, entry := range entries {
			if entry.Name() != ".git" && err == nil {
				err = add(name+"/"+entry.Name(), filepath.Join(path, entry.Name()))
			}
		}
		return err
	}
	for _, file := range values {
		if err := add("values", file); err != nil {
			return nil, err
		}
	}
	err := add("chart", path)
	return sums, err
}
