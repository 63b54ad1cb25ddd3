//go:build linux && !audit

package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/subject/draft"
)

func newSubjectInitCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init MANIFESTS... --sample FILE",
		Short: "Write a profile from an operator's manifests and a sample resource",
		Long: `Write a profile from the manifests that install an operator and a sample of its custom resource.

  assay subject init deploy/bundle.yaml --sample deploy/cr.yaml
  assay subject init crds/ rbac/ manager.yaml --sample db.yaml --out db-operator.yaml

The sample may include Secrets and other objects. Assay lists what it guessed and what you still have
to fill in. If the input is ambiguous, it stops and names the flag to add.`,
		Args: cobra.MinimumNArgs(1),
	}
	var o draft.Options
	flags := cmd.Flags()
	flags.StringVar(&o.Sample, "sample", "", "a file with a custom resource that creates a database (required)")
	flags.StringVar(&o.Out, "out", "profile.yaml", "the file to write")
	_ = cmd.MarkFlagFilename("out") // elsewhere it is a folder
	force := flags.Bool("force", false, "overwrite the --out file if it exists")
	flags.StringVar(&o.Name, "name", "", "the operator's name in the evidence (default: the Deployment's name)")
	flags.StringVar(&o.Deployment, "deployment", "", "the operator's Deployment, if there are several")
	flags.StringVar(&o.Container, "container", "", "the operator's container, if there are several")
	flags.StringVar(&o.OperatorImage, "operator-image", "", "the image to test: a registry reference, OCI layout or archive (default: the container's image)")
	flags.StringVar(&o.NamespaceEnv, "namespace-env", "", "the environment variable that restricts the operator to one namespace")
	flags.StringVar(&o.Resource, "resource", "", "the database as KIND or KIND/NAME, if the sample has several custom resources")
	flags.StringVar(&o.Members, "members", "", "the field with the number of members, such as spec.groups[0].size")
	flags.StringVar(&o.Done, "done", "", "a CEL expression that is true when the database is ready; self is the custom resource")
	out := addOutputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(flags); err != nil {
			return err
		}
		if o.Manifests = args; o.Sample == "" {
			return exit(exitUsage, errors.New("give --sample, a file with a custom resource that creates a database"))
		}
		if o.Out == "-" {
			return exit(exitUsage, errors.New("--out -: name a file, since a profile's paths are relative to it"))
		}
		d, err := draft.New(o)
		if err != nil {
			return exit(exitUsage, err)
		}
		loaded, err := d.Load(*force)
		if err != nil {
			return exit(exitUsage, err)
		}
		supported, err := supportOf(o.Out, loaded)
		if err != nil {
			return err
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		if err := d.Write(*force); err != nil {
			return exit(exitUsage, err)
		}
		result := initResult{supported, d.Guesses, d.ToDo}
		return out.print(s.Out, result, result.text())
	}
	return cmd
}

type initResult struct {
	support
	Guesses []draft.Note `json:"guesses"`
	ToDo    []draft.Note `json:"toDo"`
}

func (r initResult) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Wrote %s.\n\n", r.Profile)
	section := func(title string, notes []draft.Note) {
		if len(notes) == 0 {
			return
		}
		text.WriteString(title + "\n")
		for _, note := range notes {
			fmt.Fprintf(&text, "  %s: %s\n", note.Field, note.Text)
		}
		text.WriteString("\n")
	}
	section("Guessed:", r.Guesses)
	section("To do:", r.ToDo)
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&text, "Warnings:\n%s\n", r.warningLines())
	}
	fmt.Fprintf(&text, "Scenarios:\n%s\nNext: sudo assay run --subject %s\n", r.support.text(), r.Profile)
	return text.String()
}
