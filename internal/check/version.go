package check

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/version"
)

//go:embed *.go
var source embed.FS

// Version names these checkers by their release and their source, so that no change to one can go
// without a new version.
func Version() string {
	sum := sha256.New()
	files, _ := source.ReadDir(".") // Embedded files are always readable.
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), "_test.go") {
			text, _ := source.ReadFile(file.Name())
			sum.Write(text)
		}
	}
	return fmt.Sprintf("%s+%.6x", version.Number, sum.Sum(nil))
}
