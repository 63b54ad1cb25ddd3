package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/report"
)

// verifyResult leaves out what damaged evidence claims, so that no script acts on it.
type verifyResult struct {
	Dir       string             `json:"dir"`
	Intact    bool               `json:"intact"`
	Signed    bool               `json:"signed"`
	ID        string             `json:"id,omitempty"`
	Verdict   evidence.Verdict   `json:"verdict,omitempty"`
	Image     string             `json:"image,omitempty"`
	Scenarios []evidence.Summary `json:"scenarios,omitempty"`
	Damage    []evidence.Damage  `json:"damage"`
}

func newVerifyCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's evidence, offline",
		Long: `Check a run's folder against its hashes, and derive its verdicts again from its checks.

Exits 0 when the evidence is intact, whatever its verdict; 1 when it is rejected, naming
every file at fault; and 2 when RUN is not a run's folder.`,
		Example: "  assay verify out/latest",
		Args:    cobra.ExactArgs(1),
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		v, err := evidence.Verify(args[0])
		if err != nil {
			return exit(exitUsage, err)
		}
		result := newVerifyResult(v)
		if err := out.print(s.Out, result, result.text()); err != nil {
			return err
		}
		if !v.Intact() {
			return exit(exitRejected, nil)
		}
		return nil
	}
	return cmd
}

func newVerifyResult(v evidence.Verification) verifyResult {
	result := verifyResult{Dir: v.Dir, Intact: v.Intact(), Damage: append([]evidence.Damage{}, v.Damage...)}
	if !v.Intact() {
		return result
	}
	result.ID, result.Verdict, result.Scenarios = v.Run.ID, v.Run.Verdict, v.Run.Scenarios
	for _, image := range v.Run.Images {
		if image.Role == evidence.RoleOperator {
			result.Image = image.Manifest
		}
	}
	return result
}

func (r verifyResult) text() string {
	var text strings.Builder
	if !r.Intact {
		fmt.Fprintf(&text, "Evidence rejected: %s\n", report.Terminal(r.Dir))
		for _, damage := range r.Damage {
			fmt.Fprintf(&text, "  - %s\n", report.Terminal(damage.String()))
		}
		return text.String()
	}
	fmt.Fprintf(&text, "Evidence intact: %s\n", report.Terminal(r.Dir))
	if r.Image != "" {
		fmt.Fprintf(&text, "Operator image: %s\n", report.Terminal(r.Image))
	}
	fmt.Fprintf(&text, "Verdict: %s\n", r.Verdict)
	for _, scenario := range r.Scenarios {
		fmt.Fprintf(&text, "  %-12s  %s\n", scenario.Verdict, scenario.Scenario)
	}
	text.WriteString("The evidence is hashed and not signed: this shows damage, but not forgery.\n")
	return text.String()
}
