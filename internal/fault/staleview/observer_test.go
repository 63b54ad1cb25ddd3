package staleview

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/check"
)

// claims is an apiserver with one resource, whose list and watch a test sets apart from each other.
type claims struct {
	client.WithWatch
	version string
	listed  []unstructured.Unstructured
	watcher *watch.FakeWatcher
}

func claim(uid, version string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	o.SetName("data")
	o.SetUID(types.UID(uid))
	o.SetResourceVersion(version)
	return o
}

func (c *claims) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolumeClaim"}, meta.RESTScopeNamespace)
	return mapper
}

func (c *claims) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.SetResourceVersion(c.version)
	list.(*unstructured.UnstructuredList).Items = c.listed
	return nil
}

func (c *claims) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return c.watcher, nil
}

// observed follows one claim, of UID a, from version 10.
func observed(t *testing.T) (*claims, *Observer) {
	server := &claims{version: "10", listed: []unstructured.Unstructured{*claim("a", "5")}, watcher: watch.NewFake()}
	o, stop := Observe(t.Context(), server, "ns")
	t.Cleanup(stop)
	require.NoError(t, o.Follow("persistentvolumeclaims", "persistentvolumeclaims"))
	return server, o
}

func TestSyncWaitsForWhatAListShows(t *testing.T) {
	for name, c := range map[string]struct {
		listed  []unstructured.Unstructured
		deliver func(*watch.FakeWatcher)
		events  int
	}{
		"a change":   {[]unstructured.Unstructured{*claim("a", "11")}, func(w *watch.FakeWatcher) { w.Modify(claim("a", "11")) }, 1},
		"a deletion": {nil, func(w *watch.FakeWatcher) { w.Delete(claim("a", "11")) }, 1},
		"another of the same name": {[]unstructured.Unstructured{*claim("b", "12")}, func(w *watch.FakeWatcher) {
			w.Delete(claim("a", "11"))
			time.Sleep(time.Second)
			w.Add(claim("b", "12"))
		}, 2},
		"nothing newer than the list": {nil, func(w *watch.FakeWatcher) { w.Modify(claim("a", "21")) }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, o := observed(t)
			require.Len(t, o.Drain(), 1, name)
			server.version, server.listed = "20", c.listed
			time.AfterFunc(time.Second, func() { c.deliver(server.watcher) })
			version, missed, err := o.Sync(t.Context())
			require.NoError(t, err, name)
			assert.EqualValues(t, 20, version, name)
			assert.Empty(t, missed, name)
			assert.Len(t, o.Drain(), c.events, name)
		})
	}
}

func TestAGapIsNoPassAndHidesNoDeletion(t *testing.T) {
	expire := func(w *watch.FakeWatcher) { w.Error(&metav1.Status{Status: metav1.StatusFailure, Code: 410}) }
	for name, c := range map[string]struct {
		watch   func(*watch.FakeWatcher)
		deleted bool
	}{
		"a silent watch":            {func(*watch.FakeWatcher) {}, true},
		"a broken watch":            {expire, true},
		"a broken watch, no change": {expire, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, o := observed(t)
			staged := &Case{observer: o, stopObserving: func() {}, record: check.StaleCase{OldUID: "old"}}
			require.Len(t, staged.recording().Objects, 1, name)
			c.watch(server.watcher)
			synctest.Wait()
			if c.deleted {
				server.version, server.listed = "20", nil
			}
			require.Error(t, staged.finishObserving(t.Context()), name)
			assert.False(t, staged.record.Watched, name)
			assert.Equal(t, c.deleted, len(staged.Observed().DeletedClaims) == 1, name)
		})
	}
}
