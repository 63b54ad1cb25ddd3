package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/engine"
)

// ReadMembers returns what each member holds once it has caught up with all that was confirmed before
// the call. A member that cannot be read before ctx ends has the reason in its Error.
//
// Members apply writes in order, so one that shows a marker written now has caught up. Waiting for
// the marker, and not for the data, is what tells a lost write from a late one.
func (w *Workload) ReadMembers(ctx context.Context, members []string) []check.MemberState {
	marker, markErr := w.mark(ctx)
	states := make([]check.MemberState, len(members))
	var readers sync.WaitGroup
	for i, member := range members {
		readers.Go(func() {
			err := markErr
			if err == nil {
				states[i], err = w.readMember(ctx, member, marker)
			}
			if err != nil {
				states[i] = check.MemberState{Error: err.Error()}
			}
			states[i].Member = member
		})
	}
	readers.Wait()
	return states
}

func (w *Workload) mark(ctx context.Context) (marker string, err error) {
	err = retry(ctx, "a confirmed write to catch up with", func(ctx context.Context) error {
		marker = rand.Text()
		return w.lists.Mark(ctx, marker)
	})
	return marker, err
}

func (w *Workload) readMember(ctx context.Context, member, marker string) (state check.MemberState, err error) {
	lists, err := w.database.OpenLists(engine.ListOptions{Name: w.name, Host: member})
	if err != nil {
		return state, err
	}
	defer lists.Close()
	err = retry(ctx, "it to catch up", func(ctx context.Context) (err error) {
		state, err = lists.ReadAll(ctx, marker)
		return err
	})
	return state, err
}

// retry repeats an attempt until it succeeds or ctx ends. Each attempt has a limit of its own, so
// that one sent to a member that has stopped answering does not use up all the time.
func retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	return wait.Poll(ctx, what, 100*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := attempt(ctx); err != nil {
			return errors.New(err.Error())
		}
		return nil
	})
}
