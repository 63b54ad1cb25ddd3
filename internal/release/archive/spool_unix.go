//go:build unix

package archive

import (
	"errors"
	"os"
)

// newSpool returns a file without a name, which is gone however the process ends.
func newSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "assay-archive-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
