package cli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/trust"
	"github.com/assay/assay/internal/release/verify"
)

// verifyResult leaves out what damaged or disputed evidence claims, so that no script acts on it.
type verifyResult struct {
	Dir    string `json:"dir"`
	Intact bool   `json:"intact"`
	// Signed says that a signature was checked. Signer is the key that the run names, and Identity its owner, if checked.
	Signed        bool                   `json:"signed"`
	Signer        string                 `json:"signer,omitempty"`
	Identity      *trust.Identity        `json:"identity,omitempty"`
	ID            string                 `json:"id,omitempty"`
	Verdict       evidence.Verdict       `json:"verdict,omitempty"`
	Image         string                 `json:"image,omitempty"`
	Scenarios     []evidence.Summary     `json:"scenarios,omitempty"`
	Skipped       []report.Skip          `json:"skipped,omitzero"`
	StandIns      bool                   `json:"standIns,omitempty"`
	Declarations  []evidence.Declaration `json:"declarations,omitempty"`
	Rejudged      int                    `json:"rejudged"`
	Damage        []evidence.Damage      `json:"damage"`
	Disagreements []verify.Disagreement  `json:"disagreements,omitempty"`

	versions string
	skips    []string
	keyless  bool

	// Engine and Promise are absent for MongoDB.
	Engine   string           `json:"engine,omitempty"`
	Promise  evidence.Promise `json:"promise,omitzero"`
	promised string
}

func newVerifyCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's evidence, without a cluster",
		Long: `Check a run's files against their checksums, and derive its verdicts again from its recordings.

  assay verify out/latest --key cosign.pub

RUN is a run's folder, a zip or tar.gz that holds one run, or a run inside one: evidence.zip/out/latest.

Exits 0 if the evidence is intact, even if the run failed; 1 if it is not, naming each bad file; 2 if
RUN is not a run; and 3 if another version of Assay made the run and this one disagrees.`,
		Args: cobra.ExactArgs(1),
	}
	signerFlags := addSignerFlags(cmd)
	out := addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		signers, err := signerFlags.load()
		if err != nil {
			return err
		}
		v, err := verify.Run(args[0])
		if err != nil {
			return exit(exitUsage, err)
		}
		defer v.Close()
		signer, damage := signers.CheckRun(v.Verification)
		v.Damage = append(v.Damage, damage...)
		result := newVerifyResult(v)
		result.Signed, result.Identity = signer.Key != "", signer.Identity
		switch err := out.print(s.Out, result, result.text()); {
		case err != nil:
			return err
		case !v.Intact():
			return exit(exitRejected, nil)
		case len(v.Disagreements) > 0:
			return exit(exitNoVerdict, nil)
		}
		return nil
	}
	return cmd
}

func newVerifyResult(v verify.Result) verifyResult {
	result := verifyResult{Dir: v.Dir, Intact: v.Intact(), Rejudged: v.Rejudged, Damage: append([]evidence.Damage{}, v.Damage...)}
	if !v.Intact() {
		return result
	}
	operator, _ := v.Run.Image(evidence.RoleOperator)
	result.ID, result.Image, result.Signer, result.keyless = v.Run.ID, operator.Manifest, v.Run.Signer, v.Run.Keyless
	result.StandIns, result.Declarations = v.Run.StandIns, v.Run.Declarations
	result.Engine, result.Promise, result.promised = v.Run.Engine, v.Run.Promise, report.Promised(v.Run, v.Scenarios)
	result.Disagreements, result.versions = v.Disagreements, v.Versions()
	if len(v.Disagreements) == 0 {
		result.Verdict, result.Scenarios = v.Run.Verdict, v.Run.Scenarios
		result.Skipped, result.skips = report.Skips(v.Scenarios), report.SkipLines(v.Scenarios)
	}
	return result
}

func (r verifyResult) text() string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(report.Terminal(fmt.Sprintf(format, args...)) + "\n")
	}
	if !r.Intact {
		line("Evidence rejected: %s", r.Dir)
		for _, damage := range r.Damage {
			line("  - %s", damage)
		}
		return text.String()
	}
	line("Evidence intact: %s", r.Dir)
	if r.Image != "" {
		line("Operator image: %s", r.Image)
	}
	if r.StandIns {
		line("The pods were stand-ins: no database ran.")
	}
	if r.promised != "" {
		line("%s", r.promised)
	}
	for _, d := range r.Declarations {
		line("%s", report.Declared(d))
	}
	if len(r.Disagreements) > 0 {
		line("No verdict: %s. The two versions disagree on these checks, which is not a sign of tampering:", r.versions)
		for _, d := range r.Disagreements {
			line("  - %s", d)
		}
	} else {
		if len(r.Skipped) == 0 {
			line("Verdict: %s", r.Verdict)
		} else {
			line("Verdict: %s, with %s skipped", r.Verdict, english.Plural(len(r.Skipped), "check", ""))
		}
		for _, scenario := range r.Scenarios {
			line("  %-12s  %s", scenario.Verdict, scenario.Scenario)
		}
		for _, skip := range r.skips {
			line("%s", skip)
		}
		line("Checks repeated from the recordings: %d. None contradicts the recorded verdict.", r.Rejudged)
	}
	switch {
	case r.Identity != nil:
		line("Signed by %s.", r.Identity)
	case r.Signed:
		line("Signed by the key given, %s.", r.Signer)
	case r.keyless:
		line("The signature was NOT checked: give --certificate-identity, --certificate-oidc-issuer and --trusted-root. Checksums alone detect damage, but not forgery.")
	case r.Signer != "":
		line("The signature was NOT checked: give --key with the public key %s. Checksums alone detect damage, but not forgery.", r.Signer)
	default:
		line("The evidence is only hashed and not signed. Checksums detect damage, but not forgery.")
	}
	return text.String()
}
