package cli

import (
	"fmt"
	"io"

	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
)

// printWarnings says before a run what 'assay subject check' would, but not of an image that a flag replaces.
func printWarnings(w io.Writer, o run.Options) {
	for _, warning := range o.Subject.Warnings() {
		if o.OperatorImage == "" || warning.Place != "images."+subject.RoleOperator {
			_, _ = fmt.Fprintf(w, "warning: %s\n", warning)
		}
	}
}
