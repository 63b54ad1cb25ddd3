// Package run takes a run from preflight to sealed evidence.
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/explore"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/monitor"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/sign"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/progress"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

// Options are all that a run needs, checked and loaded. A Request makes them.
type Options struct {
	Subject   *subject.Subject
	Scenarios []scenarios.Scenario
	// Suite is what the evidence records; 0 means 1.
	Suite int
	// Sizes, if set, replace the profile's. Scenarios must already have them.
	Sizes []int
	// Explore, if set, is the exploration or replay that the run makes instead of Scenarios.
	Explore *explore.Options
	// Requested says that the scenarios were asked for by name.
	Requested bool
	// BuiltinOnly says that no Go program has made or wrapped any of them.
	BuiltinOnly bool
	// FailFast stops the run at the first check that fails.
	FailFast bool
	// Shard says which part of a larger run this is, if any.
	Shard *evidence.Shard
	// OperatorImage replaces the profile's.
	OperatorImage string
	// Signing signs the evidence, and enters that in a log. Without it the evidence is only hashed.
	Signing sign.Signing
	// BinDir holds assay-operator and assay-agent; by default, the running program's folder.
	BinDir string
	// Provenance, if set, must be of the operator image, and is sealed into the evidence.
	Provenance *evidence.Provenance
	Target
	// Lab names a running lab to use. Without it the run starts its own.
	Lab        string
	Out        string
	Scratch    string
	MinScratch int64
	// Parallel is 0 to start as much as the host has room for.
	Parallel int
	Seed     uint64
	Timeout  time.Duration
	Keep     bool
	StaleBy  staleview.Way
	Faults   fault.Maker

	// Progress is shown each step and note.
	Progress io.Writer
}

// Result is a sealed run.
type Result struct {
	Dir       string              `json:"dir"`
	Run       evidence.Run        `json:"run"`
	Scenarios []evidence.Scenario `json:"scenarios"`
}

// InputError is a fault in what the user gave.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

type runner struct {
	Options
	tools *toolchain.Tools
	store *image.Store
	// pins are the run's images, by role.
	pins    map[string]image.Pin
	display *progress.Display
	id      string
	// act is what is done on the cluster.
	act       func(context.Context, *fixture.Run) error
	inventory inventory
	writer    *evidence.Writer
	record    evidence.Run
	results   []evidence.Scenario
	// dockerConfig is the content of the pull secret.
	dockerConfig []byte
	// labLock tells other runs on a running lab of this one.
	labLock *os.File
}

// Run qualifies the subject. Once the attempt has begun, whatever stops it is part of the evidence.
// The result is nil when nothing was sealed, and comes with an error when the end of the attempt could
// not be recorded or uploaded.
func Run(ctx context.Context, o Options) (*Result, error) {
	bounded, cancel := context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("the run reached its --timeout of %s", o.Timeout))
	defer cancel()
	r := &runner{Options: o, display: progress.New(o.Progress), record: evidence.Run{Started: time.Now().UTC(), Seed: o.Seed, MinScratch: o.MinScratch}}
	defer r.display.Close()
	defer r.leaveLab()

	if err := r.getReady(bounded); err != nil {
		return nil, err
	}
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	r.id, r.act = r.writer.ID(), r.play
	if err := r.qualify(bounded); err != nil {
		r.record.Problems = append(r.record.Problems, err.Error())
	}
	r.endStep()
	r.record.NotTested = notTested(r.record, r.results...)
	sealed, err := r.writer.Seal(r.record, report.Render)
	if err != nil {
		err = errors.Join(fmt.Errorf("finishing the evidence in %s: %w", r.writer.Dir(), err), r.writer.Abort(err.Error()))
	}
	if sealed.ID == "" {
		return nil, err
	}
	return &Result{Dir: r.writer.Dir(), Run: sealed, Scenarios: r.results}, err
}

// getReady does all that comes before the cluster.
func (r *runner) getReady(ctx context.Context) error {
	r.warn(r.display)
	r.step("preflight")
	r.record.Preflight = slices.Concat(Preflight(ctx, r.Options), readFaults(ctx, r.Options), r.readPullSecret(ctx), r.readKept(ctx), r.takeCluster(ctx))
	if err := preflight.Refusal(r.record.Preflight); err != nil {
		return err
	}
	r.step("prepare tools and images")
	return r.prepare(ctx)
}

// warn says what 'assay subject check' would, but not of an image that the options replace.
func (o Options) warn(w io.Writer) {
	for _, warning := range o.Subject.Warnings() {
		if o.OperatorImage == "" || warning.Place != "images."+subject.RoleOperator {
			_, _ = fmt.Fprintf(w, "warning: %s\n", warning)
		}
	}
}

func (r *runner) step(name string) {
	r.endStep()
	r.record.Steps = append(r.record.Steps, evidence.Step{Name: name, Started: time.Now().UTC()})
	r.display.Step("", name)
}

func (r *runner) endStep() {
	if n := len(r.record.Steps); n > 0 {
		r.record.Steps[n-1].Seconds = time.Since(r.record.Steps[n-1].Started).Seconds()
	}
}

// begin records the attempt and its inputs.
func (r *runner) begin(ctx context.Context) (err error) {
	if r.inventory, err = takeInventory(r.Subject, r.store, r.pins); err != nil {
		return err
	}
	r.record.Harness = evidence.Harness{Version: version.Number, SHA256: r.inventory.harness, Checkers: check.Version()}
	r.record.Images, r.record.Shard, r.record.Keyless = r.images(), r.Shard, r.Signing.Keyless()
	r.recordChoices(&r.record)
	attempt := evidence.Attempt{Image: r.pins[subject.RoleOperator].Manifest, Signer: r.Signing.Signer, Log: r.Signing.Log(ctx, r.display)}
	for _, s := range r.Scenarios {
		attempt.Scenarios = append(attempt.Scenarios, s.Name)
	}
	if r.Explore != nil {
		attempt.Scenarios = []string{r.Explore.Name()}
	}
	for _, name := range attempt.Scenarios {
		r.record.Scenarios = append(r.record.Scenarios, evidence.Summary{Scenario: name, Requested: r.Requested})
	}
	if r.writer, err = evidence.Begin(r.Out, attempt); err != nil {
		return fmt.Errorf("starting the evidence in %s: %w", r.Out, err)
	}
	for _, file := range monitor.RedactedInputs(r.Subject) {
		if len(file.Data) == 0 {
			continue // some artifact stores would drop it; each scenario's inventory still lists it
		}
		if err := r.writer.WriteFile("inputs/"+file.Name, file.Data); err != nil {
			return errors.Join(err, r.writer.Abort(err.Error()))
		}
	}
	if err := r.sealProvenance(); err != nil {
		return errors.Join(err, r.writer.Abort(err.Error()))
	}
	return nil
}
