package scenarios

import (
	"context"
	"errors"
	"slices"
	"sync"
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
		codeWriteConcernTimeout, codeNotWritablePrimary, codePrimarySteppedDown, codeInterruptedByNewRole, codeNotPrimaryNorSecondary,
	}
	return judgeRefusal("a majority write with all secondaries paused", answer, func(err error) bool {
		return slices.ContainsFunc(refusals, func(code int) bool { return hasCode(code)(err) })
	})
}

// pauseAll pauses the members at once. If it cannot pause them all, it leaves none paused.
func (tr *trial) pauseAll(ctx context.Context, members []Member) ([]Fault, error) {
	pauses, errs := make([]Fault, len(members)), make([]error, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		wg.Go(func() { pauses[i], errs[i] = tr.faults.Pause(ctx, tr.db, m) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		pauses = slices.DeleteFunc(pauses, func(f Fault) bool { return f == nil })
		return nil, errors.Join(err, eachFault(pauses, func(f Fault) error { return f.Heal(ctx) }))
	}
	return pauses, nil
}
