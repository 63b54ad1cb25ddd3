package check

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/assay/assay/internal/host/version"
)

// libraries are the modules of others that a verdict depends on, as go.mod names them.
const libraries = "github.com/anishathalye/porcupine v1.3.1"

//go:embed *.go oracle/*.go plan/*.go trace/*.go
var source embed.FS

// Version names these checkers by their release and their source, so that no change to one can go
// without a new version.
func Version() string {
	sum := sha256.New()
	sum.Write([]byte(libraries))
	// Embedded files are always readable.
	_ = fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, _ error) error {
		if !strings.HasSuffix(name, "_test.go") {
			text, _ := source.ReadFile(name)
			sum.Write(text)
		}
		return nil
	})
	return fmt.Sprintf("%s+%.6x", version.Number, sum.Sum(nil))
}
