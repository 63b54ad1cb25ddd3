package scaling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

func testQuorum(ctx context.Context, tr *traffic.Session) {
	tr.Judge(ctx, checkQuorum, func() (observed string, err error) {
		bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
		defer cancel()
		primary, err := tr.Clients.Direct(bounded, tr.Primary.Host)
		if err != nil {
			return "", err
		}
		defer primary.Close()
		if _, err := primary.WriteWithin(bounded, sdk.Patience); err != nil {
			return "", fmt.Errorf("the control, a write before the pause, failed: %w", err)
		}
		var confirmedAlone check.Operation
		pauses, err := pauseAll(ctx, tr, tr.Secondaries())
		if err != nil {
			return "", err
		}
		if err := sdk.Under(ctx, func() error {
			if err := tr.StillPrimary(); err != nil {
				return err
			}
			bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
			defer cancel()
			write, answer := primary.WriteWithin(bounded, time.Second)
			observed = fmt.Sprintf("%s answered %q; the write of value %d is recorded as %s", tr.Primary.Pod, write.Error, write.Value, write.Outcome)
			if answer == nil && tr.Declares(declaration.Asynchronous) {
				observed, confirmedAlone = fmt.Sprintf("%s confirmed the write of value %d alone", tr.Primary.Pod, write.Value), write
				return tr.Clients.AwaitAttempts(bounded)
			}
			return errors.Join(judgeMinorityWrite(answer), tr.Clients.AwaitAttempts(bounded))
		}, pauses...); err != nil {
			return "", err
		}
		if err := tr.Settle(ctx); err != nil || confirmedAlone.Outcome != check.Confirmed {
			return observed, err
		}
		return observed + ", and every member then had it", tr.Hold(ctx, []check.Operation{confirmedAlone}, tr.DB.Hosts()...)
	})
}

// judgeMinorityWrite accepts only a server's own refusal, which also shows that it was reachable.
// None of these says that the write is absent.
func judgeMinorityWrite(answer error) error {
	return sdk.JudgeRefusal("a write with all secondaries paused", answer, engine.Refused(engine.Unreplicated, engine.NotPrimary))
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
