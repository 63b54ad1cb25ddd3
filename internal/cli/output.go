package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// output is the value of -o.
type output string

func addOutputFlag(cmd *cobra.Command) *output {
	o := output("text")
	cmd.Flags().VarP(&o, "output", "o", "print results as text or json")
	return &o
}

func (o *output) String() string { return string(*o) }
func (o *output) Type() string   { return "format" }

func (o *output) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("use text or json")
	}
	*o = output(value)
	return nil
}

// print writes result as JSON when that was asked for, and text otherwise.
func (o *output) print(w io.Writer, result any, text string) error {
	if *o == "json" {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(result)
	}
	_, err := io.WriteString(w, text)
	return err
}
