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
		Short: "Decide from the evidence whether an image may be released",
		Long: `Verify the runs, and check that they tested exactly this image and satisfy the policy.

  assay gate out/latest --policy policy.yaml --image operator.tar --attempts out/attempts.jsonl

Exits 0 if the image may be released (the gate is open). Otherwise it lists every reason and exits 1.`,
		Args: cobra.MinimumNArgs(1),
	}
	var request gate.Request
	flags := cmd.Flags()
	policy := flags.String("policy", "", "the policy file (default: require every built-in scenario, and check no signature)")
	source := flags.String("image", "", "the image to release: a registry reference, OCI layout, archive or manifest digest")
	addAttemptsFlag(cmd, &request)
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

func addAttemptsFlag(cmd *cobra.Command, r *gate.Request) {
	cmd.Flags().StringArrayVar(&r.Attempts, "attempts", nil, "the attempts.jsonl in the runs' --out folder, to count failed attempts (repeatable)")
}

var bareDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// manifestOf verifies an image, and returns the digest of its linux/amd64 manifest.
func manifestOf(ctx context.Context, source string) (string, error) {
	if bareDigest.MatchString(source) {
		return source, nil
	}
	pin, err := image.Verify(ctx, source, image.VerifyOptions{})
	if err != nil {
		return "", exitByType(fmt.Errorf("the gate is closed: %w", err))
	}
	return pin.Manifest, nil
}
