package scaling

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// The answers by which a member declines to acknowledge a majority write.
const (
	codeWriteConcernTimeout    = 64
	codePrimarySteppedDown     = 189
	codeInterruptedByNewRole   = 11602
	codeNotPrimaryNorSecondary = 13436
)

// judgeMinorityWrite accepts only a server's own refusal, which also shows that it was reachable.
// None of these says that the write is absent.
func judgeMinorityWrite(answer error) error {
	refusals := []int{
		codeWriteConcernTimeout, mongodb.CodeNotWritablePrimary, codePrimarySteppedDown, codeInterruptedByNewRole, codeNotPrimaryNorSecondary,
	}
	return sdk.JudgeRefusal("a majority write with all secondaries paused", answer, func(err error) bool {
		return slices.ContainsFunc(refusals, func(code int) bool { return mongodb.HasCode(code)(err) })
	})
}

// pauseAll pauses the members at once. If it cannot pause them all, it leaves none paused.
func pauseAll(ctx context.Context, tr *traffic.Session, members []sdk.Member) ([]sdk.Fault, error) {
	pauses, errs := make([]sdk.Fault, len(members)), make([]error, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		wg.Go(func() { pauses[i], errs[i] = tr.Faults.Pause(ctx, tr.DB, m) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		pauses = slices.DeleteFunc(pauses, func(f sdk.Fault) bool { return f == nil })
		return nil, errors.Join(err, sdk.EachFault(pauses, func(f sdk.Fault) error { return f.Heal(ctx) }))
	}
	return pauses, nil
}
