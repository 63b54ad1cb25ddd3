package apiproxy

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/assay/assay/internal/check/trace"
)

func TestACutCallerGetsNoFurtherThanItsWrite(t *testing.T) {
	var mu sync.Mutex
	var reached []string
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		reached = append(reached, r.Method+" "+r.URL.Path)
		reply(w, r, http.StatusOK, secret("u", "5"))
	})
	secrets := r.secrets("application/json", "token")
	r.show(View{Cut: Cut{Namespace: "ns", Since: 5, After: trace.Signature{Verb: trace.Update, Resource: "secrets", Name: "s"}}})
	_, err := secrets.Update(t.Context(), secret("u", ""), metav1.UpdateOptions{})
	require.NoError(t, err, "it changed nothing")
	r.show(View{Cut: Cut{Namespace: "ns", After: trace.Signature{Verb: trace.Create, Resource: "secrets", Name: "s"}}})
	_, err = secrets.Update(t.Context(), secret("u", "4"), metav1.UpdateOptions{})
	require.NoError(t, err, "another write is not the one")

	_, err = secrets.Create(t.Context(), secret("", ""), metav1.CreateOptions{})
	require.ErrorContains(t, err, "cut off")
	require.Equal(t, trace.MarkCut, r.last().Mark)
	code, _ := r.send(http.MethodDelete, "/api/v1/namespaces/ns/secrets/s", "")
	require.Equal(t, http.StatusBadGateway, code)
	code, _ = r.send(http.MethodPut, "/apis/coordination.k8s.io/v1/namespaces/op/leases/l", "{}")
	require.Equal(t, http.StatusOK, code, "it may still give up its lease")

	r.show(View{})
	_, err = secrets.Get(t.Context(), "s", metav1.GetOptions{})
	require.NoError(t, err)
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, []string{
		"PUT /api/v1/namespaces/ns/secrets/s", "PUT /api/v1/namespaces/ns/secrets/s", "POST /api/v1/namespaces/ns/secrets",
		"PUT /apis/coordination.k8s.io/v1/namespaces/op/leases/l", "GET /api/v1/namespaces/ns/secrets/s",
	}, reached)
}

func TestExpiredEventsNeverArrive(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			send := openWatch(w, r)
			for _, version := range []string{"5", "6", "7"} {
				if version > r.URL.Query().Get("resourceVersion") {
					send("MODIFIED", secret("u", version))
				}
			}
			<-r.Context().Done()
		})
		from := func(version string) <-chan watch.Event {
			w, err := r.secrets(contentType, "token").Watch(t.Context(), metav1.ListOptions{ResourceVersion: version})
			require.NoError(t, err)
			t.Cleanup(w.Stop)
			return w.ResultChan()
		}
		r.show(View{Resource: "secrets", Version: 5})
		events := from("4")
		require.Equal(t, watch.Modified, (<-events).Type)

		r.show(View{Resource: "secrets", Version: 5, Expired: true})
		_, open := <-events
		require.False(t, open, "the watch ends in place of the event")
		require.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-from("5")).Object)))
		require.Equal(t, watch.Modified, (<-from("6")).Type, "a watch from a newer list works")
		require.False(t, slices.ContainsFunc(r.trace(), func(e trace.Entry) bool { return len(e.Objects) > 0 && e.Objects[0].Version == "6" }))
	})
}
