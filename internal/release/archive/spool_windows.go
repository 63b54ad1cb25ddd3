package archive

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// newSpool returns a file that Windows deletes however the process ends.
func newSpool() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "assay-archive-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
