package sdk

import (
	"context"
	"errors"
	"time"
)

// NodeGrace is how long Kubernetes waits, by default, before it marks the pods of a silent node as not ready.
const NodeGrace = 50 * time.Second

// ErrRestarted is wrapped by Confirm of a pause that held until the kubelet killed the container for its liveness probe.
var ErrRestarted = errors.New("the member has been restarted")

// Faults injects faults into a fixture. Each one checks the chain of UIDs from the fixture's resource
// to its target before it acts, and is recorded in the evidence when it ends.
type Faults interface {
	// Pause freezes a member's container until it is healed.
	Pause(ctx context.Context, db *Database, m Member) (Fault, error)
	// Partition cuts a member off from the other members, but not from clients, until it is healed.
	Partition(ctx context.Context, db *Database, m Member) (Fault, error)
	// KillContainer sends SIGKILL to every process of a member's container.
	KillContainer(ctx context.Context, db *Database, m Member) (Fault, error)
	// DeletePod deletes a member's pod with its usual grace period.
	DeletePod(ctx context.Context, db *Database, m Member) (Fault, error)
	// KillOperator gets ready, calls cue, and sends the operator SIGKILL as soon as cue returns nil.
	KillOperator(ctx context.Context, cue func(context.Context) error) (Fault, error)
	// HoldClaim keeps one of a member's claims from going, as slow storage would, until it is released
	// or the fixture is removed.
	HoldClaim(ctx context.Context, m Member, claim string) (release func(context.Context) error, err error)
	// Close heals what still holds. A scenario calls it before it returns.
	Close() error
}

// Fault is one injected fault.
type Fault interface {
	// Confirm proves that the fault has taken effect and has not lapsed.
	Confirm(ctx context.Context) error
	// Heal lifts a pause, a partition or an isolation, even if ctx has ended. After a kill or a deletion it
	// waits for the replacement to run, or returns a *Stall.
	Heal(ctx context.Context) error
}

// Under makes observations between two proofs that the faults hold, and then heals them. Without the
// second proof nothing that observe found counts, for or against the subject.
func Under(ctx context.Context, observe func() error, faults ...Fault) error {
	confirm := func() error { return EachFault(faults, func(f Fault) error { return f.Confirm(ctx) }) }
	err := confirm()
	if err == nil {
		err = observe()
		if lapsed := confirm(); lapsed != nil {
			err = lapsed
		}
	}
	return errors.Join(err, EachFault(faults, func(f Fault) error { return f.Heal(ctx) }))
}

// EachFault calls do on every fault, and joins the errors.
func EachFault(faults []Fault, do func(Fault) error) error {
	var errs []error
	for _, f := range faults {
		errs = append(errs, do(f))
	}
	return errors.Join(errs...)
}
