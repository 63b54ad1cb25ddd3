package fault

import (
	"errors"
	"fmt"
	"slices"

	mesh "github.com/chaos-mesh/chaos-mesh/api/v1alpha1"

	"github.com/assay/assay/internal/cluster/wait"
)

// Only the records of a status are judged. Its conditions follow them a round later, and AllRecovered
// is true before the first injection too.

// allInjected returns nil when exactly the intended targets were injected once, and still are.
func allInjected(status *mesh.ChaosStatus, ids []string) error {
	if status.Experiment.DesiredPhase == mesh.StoppedPhase {
		return wait.Final(errors.New("it was stopped, or its duration has passed"))
	}
	return eachRecord(status, ids, func(r *mesh.Record) error {
		switch {
		case r.RecoveredCount > 0:
			return wait.Final(fmt.Errorf("%s has been recovered in between", r.Id))
		case r.Phase != mesh.Injected || r.InjectedCount != 1:
			return unsettled(r)
		}
		return nil
	})
}

// allRecovered returns nil when exactly the intended targets were injected once and then recovered.
func allRecovered(status *mesh.ChaosStatus, ids []string) error {
	return eachRecord(status, ids, func(r *mesh.Record) error {
		if r.Phase != mesh.NotInjected || r.InjectedCount != 1 || r.RecoveredCount != 1 {
			return unsettled(r)
		}
		return nil
	})
}

func eachRecord(status *mesh.ChaosStatus, ids []string, judge func(*mesh.Record) error) error {
	var selected []string
	var errs []error
	for _, r := range status.Experiment.Records {
		switch {
		case r == nil:
			continue
		case r.InjectedCount > 1:
			return wait.Final(fmt.Errorf("%s was injected %d times", r.Id, r.InjectedCount))
		}
		selected, errs = append(selected, r.Id), append(errs, judge(r))
	}
	slices.Sort(selected)
	switch {
	case len(selected) == 0:
		return errors.New("no target is selected; its controller may be down, or confined to another namespace")
	case !slices.Equal(selected, slices.Sorted(slices.Values(ids))):
		// Chaos Mesh selects once, and skips a pod that it does not find.
		return wait.Final(fmt.Errorf("it selected %v in place of %v", selected, ids))
	}
	return errors.Join(errs...)
}

func unsettled(r *mesh.Record) error {
	state := fmt.Sprintf("%s is %q after %d injections and %d recoveries", r.Id, r.Phase, r.InjectedCount, r.RecoveredCount)
	if n := len(r.Events); n > 0 && r.Events[n-1].Type == mesh.TypeFailed {
		return fmt.Errorf("%s; %s failed: %s", state, r.Events[n-1].Operation, r.Events[n-1].Message)
	}
	return errors.New(state)
}
