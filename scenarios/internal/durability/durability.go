// Package durability is the built-in scenario durability.
package durability

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const setSize = 3

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "durability",
		Summary:   "Kill all members and replace all pods, then shrink, grow and delete under the policy Retain, and look for the data each time",
		Suite:     2,
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   20 * time.Minute,
		Run:       run,
	}.With(checks()...)
}

func run(ctx context.Context, t *sdk.T) error {
	faults := t.Faults(ctx)
	defer faults.Close() // For a panic; the usual way out reports the error.
	lost := &losses{promise: steps.Promise(t)}
	if lost.promise.IsAsynchronous() {
		defer func() { t.Measure(evidence.LostAtFailover, float64(lost.count), "writes") }()
	}
	set := &database{T: t, faults: faults, losses: lost, stem: "db", size: setSize}
	// One member has nobody to fail over to, so no promise excuses its losses.
	lone := &database{T: t, faults: faults, losses: &losses{}, stem: "lone", size: 1}

	if !set.provide(ctx) {
		return nil
	}
	t.Step("kill all members")
	set.testSurvival(ctx, checkAllKilled, set.killAll)

	if !set.provide(ctx) {
		return nil
	}
	t.Step("delete all pods")
	set.testSurvival(ctx, checkAllReplaced, set.deletePods)

	if !set.provide(ctx) {
		return nil
	}
	t.Step("shrink to one member")
	shrink, shrinkErr := set.shrink(ctx)

	// This comes between the shrink and its check, to give an operator that deletes claims late the time to.
	if lone.provide(ctx) {
		t.Step("delete the only member's pod")
		lone.testSurvival(ctx, checkLoneReplaced, lone.deletePods)
		lone.discard(ctx)
	}

	if shrinkErr != nil {
		t.Abandon(ctx, shrinkErr, checkShrinkKeeps)
		t.Abandon(ctx, notAfter("shrink", shrinkErr), checkRegrows)
	} else {
		t.Step("grow again")
		set.testShrinkKept(ctx, shrink)
		set.testRegrow(ctx)
	}

	if err := set.retains(sdk.OpDelete); err != nil {
		t.Abandon(ctx, err, checkDeleteKeeps, checkDataAgain)
	} else if set.provide(ctx) {
		set.testDelete(ctx)
	}
	return faults.Close()
}

// notAfter is why a check cannot follow a step that went wrong, whose own check has the blame.
func notAfter(step string, err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("the %s before it went wrong", step)
}

// database is one of the scenario's databases, with what was written to it.
type database struct {
	*sdk.T
	faults sdk.Faults
	losses *losses
	stem   string
	size   int
	// made counts the databases so far, and sound says that the last has come through all that was done to it.
	made  int
	sound bool

	args   sdk.Args
	db     *sdk.Database
	ledger *ledger
}

// provide makes a database with data, unless there is a sound one. One harm thus does not hide the next.
func (d *database) provide(ctx context.Context) bool {
	if d.sound {
		return true
	}
	name := d.stem
	if d.made++; d.made > 1 {
		d.discard(ctx)
		name = fmt.Sprint(d.stem, d.made)
	}
	d.Step("create the database " + name)
	d.args, d.ledger = sdk.Args{Name: name, Members: d.size}, &ledger{losses: d.losses}
	if d.db, d.sound = steps.CreateHealthy(ctx, d.T, d.args); !d.sound {
		return false
	}
	err := d.awaitHealthy(ctx)
	if err == nil {
		err = d.ledger.begin(ctx, d.db)
	}
	if d.sound = err == nil; !d.sound {
		d.Problem(fmt.Errorf("writing the first data to %s: %w", name, err))
	}
	return d.sound
}

// discard only frees the cluster of a database. The clean-up judges whether it goes.
func (d *database) discard(ctx context.Context) { _, _ = d.Start(ctx, sdk.OpDelete, d.args) }

// verify waits for the members, and requires every confirmed write on each.
func (d *database) verify(ctx context.Context) (observed string, err error) {
	earlier := d.losses.count
	if err = d.awaitHealthy(ctx); err == nil {
		err = d.ledger.verify(ctx, d.db)
	}
	d.sound = err == nil
	if lost := d.losses.count - earlier; lost > 0 {
		observed = fmt.Sprintf("a failover lost %d confirmed writes, within the limit of %d; apart from those, ", lost, d.losses.promise.MaxLostWrites)
	}
	return observed + fmt.Sprintf("%v took a new write, and each holds all %d confirmed ones", sdk.PodNames(d.db.Members), len(d.ledger.confirmed)), err
}
