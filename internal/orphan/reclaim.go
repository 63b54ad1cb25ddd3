package orphan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrKept is wrapped by each reason to leave an item alone. Other errors are lookups or deletes that failed.
var ErrKept = errors.New("kept")

func kept(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrKept, fmt.Sprintf(format, args...))
}

func keptIfChanged(deleteErr error) error {
	if apierrors.IsConflict(deleteErr) {
		return kept("it has changed since the scan")
	}
	return client.IgnoreNotFound(deleteErr)
}

func oldEnough(since time.Time, minAge time.Duration) error {
	switch {
	case minAge <= 0:
		return nil
	case since.IsZero():
		return kept("its age is not known")
	case time.Since(since) < minAge:
		return kept("it is %s old, and the minimum age is %s", duration.HumanDuration(time.Since(since)), minAge)
	}
	return nil
}

// Reclaimable returns why an item must not be removed, or nil. named says that its id was given.
func (item *Item) Reclaimable(named bool, minAge time.Duration) error {
	switch {
	case item.State == Foreign:
		return kept("it has another cluster's marker")
	case item.State == Unmarked || item.Remove == nil:
		return kept("it has no marker")
	case !named && (item.State != Orphaned || item.OnlyByName):
		return kept("it is removed only when named")
	}
	return oldEnough(item.Since, minAge)
}

// Choose returns the items with the given ids, or an error unless all of them may be removed.
// Given none, it returns those orphans that may be.
func (r *Report) Choose(ids []string, minAge time.Duration) ([]Item, error) {
	var chosen []Item
	var errs []error
	for _, item := range r.Items {
		named := slices.Contains(ids, item.ID)
		if len(ids) > 0 && !named {
			continue
		}
		if err := item.Reclaimable(named, minAge); err == nil {
			chosen = append(chosen, item)
		} else if named {
			errs = append(errs, fmt.Errorf("%s: %w", item.ID, err))
		}
	}
	for _, id := range ids {
		if !slices.ContainsFunc(r.Items, func(item Item) bool { return item.ID == id }) {
			errs = append(errs, fmt.Errorf("%s: nothing with this id has lost its owner; give it just as it is listed", id))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return chosen, nil
}

// Reclaim removes what Choose has returned, and moves it from Items to Reclaimed. An item that turns out
// to be needed stays, with the reason as its note. Any other error stops it.
func (r *Report) Reclaim(ctx context.Context, chosen []Item, minAge time.Duration) (err error) {
	outcomes := map[string]error{}
	for _, item := range chosen {
		outcome := item.Remove(ctx, minAge)
		if outcome != nil && !errors.Is(outcome, ErrKept) {
			err = fmt.Errorf("reclaiming %s: %w", item.ID, outcome)
			break
		}
		if outcomes[item.ID] = outcome; outcome == nil {
			r.Reclaimed = append(r.Reclaimed, item.ID)
		}
	}
	for i := range r.Items {
		if why := outcomes[r.Items[i].ID]; why != nil {
			r.Items[i].Note = why.Error()
		}
	}
	r.Items = slices.DeleteFunc(r.Items, func(item Item) bool {
		why, tried := outcomes[item.ID]
		return tried && why == nil
	})
	return err
}
