// Package gate decides whether runs qualify an image for release under a policy.
package gate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/trust"
	"github.com/assay/assay/internal/release/verify"
)

// Request is a release to decide on.
type Request struct {
	// Runs are the folders of the runs that together qualify the image. An attempts.jsonl among them is passed over.
	Runs []string
	// Attempts are the attempt chains of the output folders that the runs were made in.
	Attempts []string
	// Policy may be nil, which requires every built-in scenario and pins nothing.
	Policy *Policy
	// Image is the manifest digest of the image to release.
	Image string
	// Index is the digest of the index in which Image was given, if any, and Others are the images beside it.
	Index  string
	Others []Other
	// OnlyDigest says that nothing but Image is known of the release.
	OnlyDigest bool
}

// Decision is the gate's answer. Its texts may quote evidence.
type Decision struct {
	Open  bool   `json:"open"`
	Image string `json:"image"`
	// Indexes are those in which the image was given or tested. The gate qualifies none of their other images.
	Indexes []Index `json:"indexes"`
	// Suite is the one whose checks were required.
	Suite    int      `json:"suite"`
	Required Required `json:"required"`
	NeverRan NeverRan `json:"neverRan"`
	// Reasons are all that keeps the gate closed.
	Reasons []string `json:"reasons"`
	// Runs are those whose evidence verified.
	Runs []Run `json:"runs"`
	// Waived are the checks that count only because of a waiver.
	Waived []Waived `json:"waived"`
	// Accepted are the failures that the policy accepts.
	Accepted []Accepted `json:"accepted"`
	// NowPassing are the checks that passed, although the policy waives them or accepts their failure.
	NowPassing []Check `json:"nowPassing"`
	// Declarations are those that the runs' profile makes.
	Declarations []evidence.Declaration `json:"declarations"`
	// Engine and Promise are those of the runs, and absent for MongoDB. Promised words them, with the writes that were lost.
	Engine   string           `json:"engine,omitempty"`
	Promise  evidence.Promise `json:"promise,omitzero"`
	Promised string           `json:"promised,omitempty"`
	// Notes say what the decision does not rest on.
	Notes []string `json:"notes"`
}

// Run is a run whose evidence verified.
type Run struct {
	Dir string `json:"dir"`
	ID  string `json:"id"`
	// SignedBy is the key that signed it, which is trusted itself or as that of Identity.
	SignedBy  string          `json:"signedBy,omitempty"`
	Identity  *trust.Identity `json:"identity,omitempty"`
	NotTested []string        `json:"notTested"`
	// Evidence has the attestation that was checked.
	Evidence evidence.Verification `json:"-"`
}

// Waived is a waiver that was used.
type Waived struct {
	Waiver
	Verdict evidence.Verdict `json:"verdict"`
}

type gate struct {
	Decision
	policy *Policy
	runs   []evidence.Verification
	// held are the checks that had to pass.
	held map[Check]bool
}

// Decide verifies the runs and holds them to the policy. The error is for input that cannot be examined.
func Decide(r Request) (Decision, error) {
	if len(r.Runs) == 0 || r.Image == "" {
		return Decision{}, errors.New("the gate needs an image and at least one run")
	}
	g := gate{policy: r.Policy, held: map[Check]bool{}, Decision: Decision{
		Image: r.Image, Reasons: []string{}, Runs: []Run{}, Waived: []Waived{}, Declarations: []evidence.Declaration{}, Notes: []string{},
		Indexes: []Index{}, Accepted: []Accepted{}, NowPassing: []Check{},
	}}
	if g.policy == nil {
		g.policy = &Policy{}
		g.note("no policy was given, so the gate requires every built-in scenario and accepts any profile and database image")
	}
	if !g.policy.RequiresSignature() {
		g.note("no key is trusted, so no signature was checked: forged evidence would pass")
	}
	runs, err := g.withoutChains(r)
	if err != nil {
		return Decision{}, err
	}
	for _, path := range runs {
		if err := g.admit(path); err != nil {
			return Decision{}, err
		}
	}
	g.checkEngine()
	g.checkSuite()
	for _, v := range g.runs {
		g.checkImage(v.Run)
		g.checkStandIns(v.Run)
		g.checkSizes(v.Run)
		g.checkDeclarations(v.Run)
		g.checkPins(v.Run)
		g.checkLimits(v.Run)
	}
	g.checkIndexes(r)
	g.checkAlike()
	g.checkShards()
	g.checkResults()
	g.checkKubernetes()
	g.noteUnused()
	g.checkUpgrade()
	if err := g.checkAttempts(r.Attempts); err != nil {
		return Decision{}, err
	}
	g.describeRequired()
	g.describeNeverRan()
	g.Open = len(g.Reasons) == 0
	return g.Decision, nil
}

func (g *gate) refuse(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(g.Reasons, reason) {
		g.Reasons = append(g.Reasons, reason)
	}
}

func (g *gate) refuseRun(run evidence.Run, format string, args ...any) {
	g.refuse("run %s: %s", run.ID, fmt.Sprintf(format, args...))
}

func (g *gate) note(format string, args ...any) {
	g.Notes = append(g.Notes, fmt.Sprintf(format, args...))
}

// admit verifies a run. One that lacks only a trusted signature is examined further, so that all
// reasons are listed at once.
func (g *gate) admit(path string) error {
	v, err := verify.Run(path)
	if err != nil {
		return err
	}
	defer v.Close()
	signer, unsigned := g.policy.signers.CheckRun(v.Verification)
	for _, damage := range slices.Concat(v.Damage, unsigned) {
		g.refuse("the evidence in %s is rejected: %s", path, damage)
	}
	if !v.Intact() {
		return nil
	}
	for _, d := range v.Disagreements {
		g.refuseRun(v.Run, "%s (%s)", d, v.Versions())
	}
	if i := slices.IndexFunc(g.runs, func(other evidence.Verification) bool { return other.Run.ID == v.Run.ID }); i >= 0 {
		if !slices.Equal(g.runs[i].Run.Files, v.Run.Files) {
			g.refuseRun(v.Run, "%s and %s hold different evidence under this id", g.runs[i].Dir, v.Dir)
		}
		return nil // out/* names the latest run twice
	}
	g.runs = append(g.runs, v.Verification)
	if len(unsigned) == 0 {
		g.Runs = append(g.Runs, Run{Dir: v.Dir, ID: v.Run.ID, SignedBy: signer.Key, Identity: signer.Identity, NotTested: v.Run.NotTested, Evidence: v.Verification})
	}
	return nil
}

func (g *gate) checkImage(run evidence.Run) {
	if operator, ok := run.Image(evidence.RoleOperator); !ok {
		g.refuseRun(run, "it names no operator image")
	} else if previous, _ := run.Image(evidence.RolePrevious); operator.Manifest != g.Image && previous.Manifest == g.Image {
		g.refuseRun(run, "it is for another image, %s, and used this one only as the previous release", operator.Manifest)
	} else if operator.Index == g.Image {
		g.refuseRun(run, "this digest is that of an index, of which it tested only the image %s; give --image that digest, or the index's reference or archive", operator.Manifest)
	} else if operator.Manifest != g.Image {
		g.refuseRun(run, "it is for another image, %s", operator.Manifest)
	}
}

func (g *gate) checkStandIns(run evidence.Run) {
	switch {
	case !run.StandIns:
	case g.policy.AllowStandIns:
		g.note("run %s used stand-in pods, which the policy allows: no database ran", run.ID)
	default:
		g.refuseRun(run, "its pods were stand-ins, so no database ran; a policy can accept that with allowStandIns")
	}
}
