package staleview

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/kube"
)

// mostLater bounds the time that an operator's progress reports can add to a hold.
const mostLater = 6

// Deletion has the versions at which a view of a deleted object is worth holding.
type Deletion struct {
	// Begins is the version at which the object got its deletionTimestamp. One without finalizers
	// never does, and then it is the last version at which the object existed.
	Begins uint64
	Marked bool
	// Later are the versions at which it was in a state not seen since then. An operator may do
	// its harm only once an earlier finalizer is gone, or the status has moved on.
	Later []uint64
}

// followDeletion reads the feed of one object until that is gone.
func followDeletion(feed *kube.Feed[*unstructured.Unstructured]) (Deletion, error) {
	var d Deletion
	var seen []check.ObjectState
	var optional []uint64
	for change := range feed.Changes {
		version, err := strconv.ParseUint(change.Object.GetResourceVersion(), 10, 64)
		if err != nil {
			return d, err
		}
		if change.Deleted {
			if !d.Marked {
				d.Begins = version - 1
			}
			d.Later = append(d.Later, optional[:min(len(optional), max(0, mostLater-len(d.Later)))]...)
			slices.Sort(d.Later)
			return d, nil
		}
		if change.Object.GetDeletionTimestamp() == nil {
			continue
		}
		state := stateOf("", change.Object, nil)
		sameFinalizers := func(s check.ObjectState) bool { return slices.Equal(s.Finalizers, state.Finalizers) }
		switch {
		case !d.Marked:
			d.Begins, d.Marked = version, true
		case !slices.ContainsFunc(seen, sameFinalizers):
			d.Later = append(d.Later, version)
		case !slices.ContainsFunc(seen, func(s check.ObjectState) bool {
			return sameFinalizers(s) && s.Content == state.Content && s.Status == state.Status
		}):
			optional = append(optional, version)
		}
		seen = append(seen, state)
	}
	return d, fmt.Errorf("the deletion was not seen: %w", feed.Err())
}
