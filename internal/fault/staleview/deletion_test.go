package staleview

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/cluster/kube"
)

func TestTheViewStopsAtEachStateOfADeletion(t *testing.T) {
	type change = kube.Change[*unstructured.Unstructured]
	deleting := func(phase string, finalizers ...string) change {
		o := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"phase": phase}}}
		o.SetDeletionTimestamp(new(metav1.Now()))
		o.SetFinalizers(finalizers)
		return change{Object: o}
	}
	live := change{Object: new(unstructured.Unstructured)}
	var chatty []change
	for i := range 20 {
		chatty = append(chatty, deleting(strconv.Itoa(i), "a", "b"))
	}
	for name, c := range map[string]struct {
		changes []change
		want    Deletion
	}{
		"no finalizer":       {[]change{live}, Deletion{Begins: 11}},
		"one state":          {[]change{live, deleting("up", "a"), deleting("up", "a")}, Deletion{Begins: 12, Marked: true}},
		"a second finalizer": {[]change{deleting("up", "a", "b"), deleting("up", "b")}, Deletion{11, true, []uint64{12}}},
		"a state again":      {[]change{deleting("up", "a"), deleting("error", "a"), deleting("up", "a")}, Deletion{11, true, []uint64{12}}},
		"too many states":    {append(chatty, deleting("19", "b")), Deletion{11, true, []uint64{12, 13, 14, 15, 16, 31}}},
	} {
		feed := make(chan change, len(c.changes)+1)
		for i, next := range append(c.changes, change{Object: live.Object, Deleted: true}) {
			next.Object = next.Object.DeepCopy()
			next.Object.SetResourceVersion(strconv.Itoa(11 + i))
			feed <- next
		}
		got, err := followDeletion(&kube.Feed[*unstructured.Unstructured]{Changes: feed})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}
