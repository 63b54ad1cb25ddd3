//go:build linux && !audit

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/internal/subject/draft"
)

func newSubjectInitCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init INSTALL... --sample FILE",
		Short: "Write a profile from an operator's chart or manifests, by watching it make a sample resource",
		Long: `Write a profile from what installs an operator and a sample of its custom resource. INSTALL is a Helm
chart, a kustomize folder, or files and folders of manifests.

  sudo assay subject init charts/db-operator --values values.yaml --sample db.yaml
  sudo assay subject init config/default --sample db.yaml --operator-image operator.tar
  assay subject init deploy/bundle.yaml --sample deploy/cr.yaml

As root, Assay creates the sample in a lab, changes it, and writes down what the operator did. Otherwise
it only reads the inputs. It lists what it confirmed, what it guessed and what you still have to fill in.
The sample may include Secrets and other objects. If the input is ambiguous, it names the flag to add.`,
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
	flags.StringArrayVar(&o.Values, "values", nil, "a `FILE` of values for the Helm chart (repeatable)")
	images := flags.StringArray("image", nil, "another image of the profile, as `ROLE=IMAGE`, such as install-proxy for a container called proxy (repeatable)")
	realImages := flags.StringArray("real", nil, "run a real image in one container of the database's pods, as `CONTAINER=IMAGE` (repeatable)")
	r := run.NewRequest()
	runflags.Kubernetes(flags, &r.Kubernetes)
	runflags.Optional(flags, flags.StringVar, &r.Lab, "lab", "use the running lab with this name instead of starting one")
	runflags.Scratch(flags, r)
	flags.DurationVar(&r.Timeout, "timeout", 30*time.Minute, "stop watching after this long, and confirm nothing")
	noLab := flags.Bool("no-lab", false, "only read the inputs, even as root")
	out := addOutputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := refuseEmpty(flags); err != nil {
			return err
		}
		if o.Manifests = args; o.Sample == "" {
			return exit(exitUsage, errors.New("give --sample, a file with a custom resource that creates a database"))
		}
		if o.Out == "-" {
			return exit(exitUsage, errors.New("--out -: name a file, since a profile's paths are relative to it"))
		}
		if o.Kubernetes, err = versionToDraftOn(r); err != nil {
			return exit(exitUsage, err)
		}
		if o.Images, err = namedImages("--image", *images); err != nil {
			return exit(exitUsage, err)
		}
		if o.Real, err = namedImages("--real", *realImages); err != nil {
			return exit(exitUsage, err)
		}
		o.WillConfirm = !*noLab && os.Geteuid() == 0
		d, err := draft.New(o)
		if err != nil {
			return exit(exitUsage, err)
		}
		loaded, err := d.Load(*force)
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		unconfirmed := errors.New("a lab needs root; run this with sudo")
		if *noLab {
			unconfirmed = errors.New("--no-lab was given")
		} else if o.WillConfirm {
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), r.Timeout, fmt.Errorf("the command reached its --timeout of %s", r.Timeout))
			defer cancel()
			unconfirmed = d.Confirm(ctx, loaded, r.DraftLab(s.Err))
		}
		if cmd.Context().Err() != nil {
			return context.Cause(cmd.Context())
		}
		if unconfirmed != nil {
			if doubt := d.Unconfirmed(unconfirmed.Error()); doubt != nil {
				return exit(exitUsage, fmt.Errorf("%w (no lab could settle that: %w)", doubt, unconfirmed))
			}
		}
		return writeDraft(d, o.Out, *force, func(result initResult) error { return out.print(s.Out, result, result.text()) })
	}
	return cmd
}

func namedImages(flag string, values []string) (map[string]string, error) {
	images := map[string]string{}
	for _, value := range values {
		name, image, _ := strings.Cut(value, "=")
		if name == "" || image == "" || images[name] != "" {
			return nil, fmt.Errorf("%s %s: write NAME=IMAGE, and each name once", flag, value)
		}
		images[name] = image
	}
	return images, nil
}

// versionToDraftOn returns the version that the user has fixed, by the flag or by a running lab, if any.
func versionToDraftOn(r *run.Request) (string, error) {
	if _, err := r.Target(); err != nil {
		return "", err
	}
	if r.Kubernetes.Given || !r.Lab.Given {
		return r.Kubernetes.Value, run.CheckTimeout(r.Timeout)
	}
	version, err := lab.KubernetesOf(r.Lab.Value)
	return version, errors.Join(err, run.CheckTimeout(r.Timeout))
}

func writeDraft(d *draft.Draft, path string, force bool, show func(initResult) error) error {
	loaded, err := d.Load(force)
	if err != nil {
		return exit(exitUsage, err)
	}
	supported, err := supportOf(path, loaded)
	if err != nil {
		return err
	}
	if err := d.Write(force); err != nil {
		return exit(exitUsage, err)
	}
	return show(initResult{supported, d.Notes})
}

type initResult struct {
	support
	draft.Notes
}

func (r initResult) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Wrote %s.\n\n", r.Profile)
	if r.NotConfirmed != "" {
		fmt.Fprintf(&text, "Nothing was confirmed: %s\n\n", report.Lines(r.NotConfirmed))
	}
	for _, section := range r.Sections() {
		if len(section.Notes) == 0 {
			continue
		}
		text.WriteString(section.Label + ":\n")
		for _, note := range section.Notes {
			fmt.Fprintf(&text, "  %s: %s\n", note.Field, report.Terminal(note.Text))
		}
		text.WriteString("\n")
	}
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&text, "Warnings:\n%s\n", r.warningLines())
	}
	fmt.Fprintf(&text, "Scenarios:\n%s\nNext: sudo assay run --subject %[2]s, or sudo assay explore --subject %[2]s\n", r.support.text(), r.Profile)
	return text.String()
}
