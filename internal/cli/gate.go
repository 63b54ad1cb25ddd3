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
		if bareDigest.MatchString(*source) {
			request.Image, request.OnlyDigest = *source, true
		} else if _, err := readRelease(cmd.Context(), *source, &request); err != nil {
			return exitByType(fmt.Errorf("the gate is closed: %w", err))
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

// readRelease verifies an image, and tells the request of it and of the images beside it.
func readRelease(ctx context.Context, source string, r *gate.Request) (*image.Image, error) {
	img, err := image.Resolve(ctx, source)
	if err != nil {
		return nil, err
	}
	if _, err := img.Verify(ctx, image.VerifyOptions{}); err != nil {
		return nil, err
	}
	others, err := img.Others(ctx)
	r.Image, r.Index = img.Manifest, img.OuterIndex()
	for _, other := range others {
		r.Others = append(r.Others, gate.Other(other))
	}
	return img, err
}
