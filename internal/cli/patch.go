//go:build linux && !audit

package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/patch"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run/progress"
)

type patchResult struct {
	Archive    string              `json:"archive"`
	Record     string              `json:"record"`
	Provenance evidence.Provenance `json:"provenance"`
}

func newPatchCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patch FILE",
		Short: "Build a patched image of a Go operator, and record how it was built",
		Long: `Apply the patches that FILE lists to a copy of the operator's source. Check that the regression test
fails without them and passes with them, and put the new binary into the base image.

  assay patch fix/patch.yaml
  assay run --operator-image patched/image.tar --provenance patched/provenance.json

Exits 0 if the image is written, 1 if the test does not prove the fix, and 2 for a bad FILE or checkout.`,
		Args: cobra.ExactArgs(1),
	}
	dir := cmd.Flags().String("out", "patched", "the folder for "+patch.ArchiveFile+" and "+patch.ProvenanceFile)
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd.Flags()); err != nil {
			return err
		}
		plan, err := patch.Load(args[0])
		if err != nil {
			return patchExit(err)
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		display := progress.New(s.Err)
		record, err := plan.Run(cmd.Context(), *dir, func(step string) { display.Step("", step) })
		display.Close()
		if err != nil {
			return patchExit(err)
		}
		result := patchResult{filepath.Join(*dir, patch.ArchiveFile), filepath.Join(*dir, patch.ProvenanceFile), record}
		return out.print(s.Out, result, result.text())
	}
	return cmd
}

// patchExit is exitByType with the errors of a patch.
func patchExit(err error) error {
	switch {
	case errors.As(err, new(patch.InputError)), errors.As(err, new(image.SourceError)):
		return exit(exitUsage, err)
	case errors.As(err, new(patch.Rejection)):
		return exit(exitRejected, err)
	}
	return exitByType(err)
}

func (r patchResult) text() string {
	var text strings.Builder
	p := r.Provenance
	fmt.Fprintf(&text, "Regression test: %d of %d cases failed before the patches, and none after\n", p.Regression.Fixed(), len(p.Regression.Cases))
	for _, c := range p.Regression.Cases {
		if c.Before == evidence.Fail {
			fmt.Fprintf(&text, "  %s\n", report.Terminal(c.Name))
		}
	}
	fmt.Fprintf(&text, "Built %s at %s with %s\n", p.Package, p.Commit, report.Terminal(p.GoVersion))
	fmt.Fprintf(&text, "Image: %s (%s)\nProvenance: %s\n", r.Archive, p.Manifest, r.Record)
	return text.String()
}
