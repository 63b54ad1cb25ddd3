package planfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Validate reports every mistake in a plan, given the operations that the profile has.
func Validate(p plan.Plan, operations []string) error {
	errs := []error{Workload(p).Validate(operations)}
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("fault."+format, args...))
		}
	}
	f := p.Fault
	require(f.Step >= 1 && f.Step <= len(p.Steps), "step is %d; give 1 to %d", f.Step, len(p.Steps))
	switch f.Kind {
	case plan.Crash:
		require(f.After.Verb.Writes(), "after.verb is %q; give create, update, patch, delete or deletecollection", f.After.Verb)
		require(f.After.Resource != "", "after.resource is missing")
		require(f.Resource == "" && f.Moment == "" && f.Until == 0, "kind is crash, which takes no resource, moment or until")
	case plan.StaleRestart, plan.StaleLag, plan.MissedEvents:
		first := f.Step
		if f.Moment == plan.Done {
			first++
		}
		require(f.Resource != "", "resource is missing")
		require(slices.Contains([]plan.Moment{plan.Before, plan.Requested, plan.Done}, f.Moment), "moment is %q; give %s, %s or %s", f.Moment, plan.Before, plan.Requested, plan.Done)
		require(f.Until >= first && f.Until <= len(p.Steps), "until is %d; give a step from %d on, of the %d that there are", f.Until, first, len(p.Steps))
		require(f.After == trace.Signature{}, "after is only for the kind crash")
	default:
		require(false, "kind is %q; give %s, %s, %s or %s", f.Kind, plan.StaleRestart, plan.StaleLag, plan.MissedEvents, plan.Crash)
	}
	return errors.Join(errs...)
}
