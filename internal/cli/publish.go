package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/gate"
	"github.com/assay/assay/internal/release/trust"
)

type publishFlags struct {
	source, to, policy string
	request            gate.Request
	release            image.Release
}

type publishResult struct {
	Published bool `json:"published"`
	// Reference has both the tag and the digest.
	Reference string        `json:"reference,omitempty"`
	Anonymous bool          `json:"anonymous"`
	Gate      gate.Decision `json:"gate"`
}

func newPublishCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish RUN... --image ARCHIVE --to REGISTRY/REPOSITORY:TAG --policy FILE",
		Short: "Push an image that passes the gate",
		Long: `Push an image unchanged if it passes the gate, and attach the runs' attestations. Assay downloads
everything again to check it before it sets the tag.

  assay image publish out/latest --image patched/image.tar --policy policy.yaml \
    --attempts out/attempts.jsonl --to registry.example/operator:1.2.1

Exits 0 if the image is published. Exits 1 if the gate is closed, the tag already names another
image, or the download differs from the upload.`,
		Args: cobra.MinimumNArgs(1),
	}
	var f publishFlags
	flags := cmd.Flags()
	flags.StringVar(&f.source, "image", "", "the image that the runs tested: a registry reference, OCI layout or archive")
	flags.StringVar(&f.to, "to", "", "the registry, repository and tag to publish as")
	flags.StringVar(&f.policy, "policy", "", "the gate's policy, which must name a trusted key or identity")
	addAttemptsFlag(cmd, &f.request)
	flags.BoolVar(&f.release.Anonymous, "anonymous", false, "download without credentials, to check that the image is public")
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, runs []string) error {
		if err := f.resolve(); err != nil {
			return exit(exitUsage, err)
		}
		// The manifest that is judged is the one that is pushed: it is read once.
		img, err := readRelease(cmd.Context(), f.source, &f.request)
		if err != nil {
			return exitByType(err)
		}
		f.request.Runs = runs
		result := publishResult{Anonymous: f.release.Anonymous}
		if result.Gate, err = gate.Decide(f.request); err != nil {
			return exit(exitUsage, err)
		}
		if !result.Gate.Open {
			return exit(exitRejected, out.print(s.Out, result, result.Gate.Text()+"Nothing was published.\n"))
		}
		for _, run := range result.Gate.Runs {
			attestation, err := trust.AttestationOf(run.Evidence)
			if err != nil {
				return exit(exitRejected, fmt.Errorf("%s of run %s is damaged: %w", evidence.BundleFile, run.ID, err))
			}
			f.release.Attestations = append(f.release.Attestations, attestation)
		}
		_, _ = fmt.Fprintln(s.Err, "The gate is open. Publishing", f.release.Tag)
		if err := img.Publish(cmd.Context(), f.release); err != nil {
			return exitByType(err)
		}
		result.Published, result.Reference = true, f.release.Tag.String()+"@"+img.Manifest
		return out.print(s.Out, result, result.text(img.Pin))
	}
	return cmd
}

func (f *publishFlags) resolve() (err error) {
	switch {
	case f.source == "":
		return errors.New("give the tested image with --image")
	case f.to == "":
		return errors.New("give the name to publish as with --to")
	case f.policy == "":
		return errors.New("give --policy: nothing is published without an explicit policy")
	}
	if f.release.Tag, err = image.ParseTag(f.to); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if f.request.Policy, err = gate.LoadPolicy(f.policy); err != nil {
		return err
	}
	if !f.request.Policy.RequiresSignature() {
		return fmt.Errorf("%s names no trusted key or identity, so it would accept forged evidence; list one under keys or identities", f.policy)
	}
	return nil
}

func (r publishResult) text(pin image.Pin) string {
	how := "with your credentials"
	if r.Anonymous {
		how = "anonymously"
	}
	text := fmt.Sprintf("%sPublished: %s\nThe tag, the manifest, every blob and the attestations were downloaded again %s, and match.\n",
		r.Gate.Text(), r.Reference, how)
	if pin.Index != "" {
		text += fmt.Sprintf("The index %s was not published, because the runs tested only its linux/amd64 image.\n", pin.Index)
	}
	if len(r.Gate.Accepted) > 0 {
		text += "The attestation of a run with an accepted failure says FAILED, so an admission policy that requires PASSED refuses this image.\n"
	}
	return text
}
