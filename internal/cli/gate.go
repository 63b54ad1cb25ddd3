package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/gate"
)

func newGateCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate RUN... --image REF|ARCHIVE",
		Short: "Decide whether runs qualify an image for release",
		Long: `Verify the runs, and hold them to a policy for exactly this image.

Exits 0 when the gate is open, and 1 with every reason when it is closed.`,
		Example: "  assay gate out/latest --policy policy.yaml --image operator.tar --attempts out/attempts.jsonl",
		Args:    cobra.MinimumNArgs(1),
	}
	var request gate.Request
	flags := cmd.Flags()
	policy := flags.String("policy", "", "the policy (default: every built-in scenario, and nothing pinned)")
	source := flags.String("image", "", "the image to release: a registry reference, an OCI layout or archive, or a bare manifest digest")
	flags.StringArrayVar(&request.Attempts, "attempts", nil, "the attempts.jsonl of the runs' output folder; repeat it for several folders")
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, runs []string) (err error) {
		if *source == "" {
			return exit(exitUsage, errors.New("give the image to release with --image"))
		}
		// An unset variable must not pass for the choice to have no policy.
		if flags.Changed("policy") {
			if request.Policy, err = gate.LoadPolicy(*policy); err != nil {
				return exit(exitUsage, err)
			}
		}
		if request.Image, err = manifestOf(cmd.Context(), *source); err != nil {
			return err
		}
		request.Runs = runs
		decision, err := gate.Decide(request)
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := out.print(s.Out, decision, decision.Text()); err != nil || decision.Open {
			return err
		}
		return exit(exitRejected, nil)
	}
	return cmd
}

var bareDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// manifestOf verifies an image, and returns the digest of its linux/amd64 manifest.
func manifestOf(ctx context.Context, source string) (string, error) {
	if bareDigest.MatchString(source) {
		return source, nil
	}
	pin, err := image.Verify(ctx, source, image.VerifyOptions{})
	if err != nil {
		return "", imageExit(fmt.Errorf("the gate is closed: %w", err))
	}
	return pin.Manifest, nil
}
