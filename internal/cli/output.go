package cli

import (
	"encoding/json"
	"io"

	"github.com/assay/assay/internal/run/runflags"
	"github.com/spf13/cobra"
)

// output prints a result in the format of -o.
type output struct{ format *runflags.Format }

func addOutputFlag(cmd *cobra.Command) output { return output{runflags.Output(cmd.Flags())} }

// print writes result as JSON when that was asked for, and text otherwise.
func (o output) print(w io.Writer, result any, text string) error {
	if *o.format == "json" {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(result)
	}
	_, err := io.WriteString(w, text)
	return err
}
