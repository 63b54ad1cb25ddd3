package apiproxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/assay/assay/internal/check/trace"
)

var heldAtTen = View{Resource: "secrets", Version: 10}

// recreated serves a Secret that was "old" at version 10 and is "new" at 20. A token names the one
// verb that it may use, and no token may use all.
func recreated(w http.ResponseWriter, r *http.Request) {
	req := describe(r)
	exact := req.ResourceVersionMatch == "Exact"
	switch token := r.Header.Get("Authorization"); {
	case token != "" && token != "Bearer "+string(req.Verb):
		refuse(w, r, 403, metav1.StatusReasonForbidden)
	case req.Verb == trace.Get:
		reply(w, r, 200, secret("new", "20"))
	case req.Verb == trace.Watch:
		send := openWatch(w, r)
		if req.ResourceVersion == "9" {
			send("MODIFIED", secret("old", "10"))
		}
		if req.ResourceVersion == "9" || req.ResourceVersion == "10" {
			send("DELETED", secret("old", "11"))
		}
		send("ADDED", secret("new", "20"))
		<-r.Context().Done()
	case exact && req.ResourceVersion == "10":
		reply(w, r, 200, listOf("10", *secret("old", "10")))
	case req.ResourceVersion == "5":
		reply(w, r, 200, listOf("5", *secret("earliest", "5")))
	case exact && req.ResourceVersion == "15":
		reply(w, r, 200, listOf("15"))
	case exact && req.ResourceVersion == "1":
		refuse(w, r, 410, metav1.StatusReasonExpired)
	default:
		reply(w, r, 200, listOf("20", *secret("new", "20")))
	}
}

// take describes the next events of a watch, and its end as "closed".
func take(t *testing.T, w watch.Interface, count int) []string {
	t.Helper()
	t.Cleanup(w.Stop)
	var events []string
	for len(events) < count {
		select {
		case e := <-w.ResultChan():
			switch o := e.Object.(type) {
			case *corev1.Secret:
				events = append(events, fmt.Sprintf("%s %s@%s%s", e.Type, o.UID, o.ResourceVersion, o.Annotations[metav1.InitialEventsAnnotationKey]))
			case *metav1.Status:
				events = append(events, fmt.Sprintf("ERROR %d", o.Code))
			default:
				return append(events, "closed")
			}
		case <-time.After(time.Minute):
			require.FailNow(t, "the watch stalled", "after %v", events)
		}
	}
	return events
}

func streamingList(version string) metav1.ListOptions {
	return metav1.ListOptions{SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
}

func TestOnlyCacheableReadsGetThePast(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		r := newRig(t, recreated)
		r.show(heldAtTen)
		client := r.secrets(contentType, "")
		for _, row := range []struct {
			options metav1.ListOptions
			want    string
		}{
			{metav1.ListOptions{ResourceVersion: "0"}, "old"},
			{metav1.ListOptions{ResourceVersion: "0", Limit: 500}, "old"},
			{metav1.ListOptions{ResourceVersion: "5"}, "old"},
			{metav1.ListOptions{ResourceVersion: "10", ResourceVersionMatch: "NotOlderThan", Limit: 1}, "old"},
			{metav1.ListOptions{}, "new"},
			{metav1.ListOptions{Limit: 1}, "new"},
			{metav1.ListOptions{ResourceVersion: "0", Continue: "token"}, "new"},
			{metav1.ListOptions{ResourceVersion: "5", Limit: 1}, "earliest"},
			{metav1.ListOptions{ResourceVersion: "5", ResourceVersionMatch: "Exact"}, "earliest"},
		} {
			list, err := client.List(t.Context(), row.options)
			require.NoError(t, err)
			assert.EqualValues(t, row.want, list.Items[0].UID, "%+v", row.options)
			assert.Equal(t, row.want, r.last().Objects[0].UID, "the trace has what the caller was served")
		}
		for version, want := range map[string]string{"": "new", "0": "old", "10": "old"} {
			got, err := client.Get(t.Context(), "s", metav1.GetOptions{ResourceVersion: version})
			require.NoError(t, err)
			assert.EqualValues(t, want, got.UID)
			assert.Equal(t, secretValue, string(got.Data["password"]))
		}
		for _, query := range []string{"resourceVersion=11", "resourceVersion=11&resourceVersionMatch=Exact", "continue=" + base64.RawURLEncoding.EncodeToString([]byte(`{"rv":11}`))} {
			code, body := r.send("GET", "/api/v1/namespaces/ns/secrets?"+query, "")
			assert.Equal(t, http.StatusGatewayTimeout, code)
			assert.Contains(t, body, "ResourceVersionTooLarge")
		}
		_, body := r.send("GET", "/api/v1/namespaces/ns/configmaps?resourceVersion=0", "")
		assert.Contains(t, body, `"new"`, "other resources are not held")

		r.show(View{Resource: "secrets", Version: 15})
		_, err := client.Get(t.Context(), "s", metav1.GetOptions{ResourceVersion: "0"})
		assert.True(t, apierrors.IsNotFound(err), err)

		r.show(View{Resource: "secrets", Version: 1})
		list, err := client.List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		assert.EqualValues(t, "new", list.Items[0].UID, "a compacted past gives way to the present")
	})
}

func TestThePastIsOnlyForThoseWhoMayReadIt(t *testing.T) {
	r := newRig(t, recreated)
	r.show(View{Resource: "secrets", Version: 10, RefuseStreaming: true})
	for _, row := range []struct{ token, query string }{
		{"get", "?resourceVersion=0"}, {"get", "?resourceVersion=11"}, {"list", "/s?resourceVersion=0"},
		{"list", "?watch=true&resourceVersion=0"}, {"list", "?watch=true&sendInitialEvents=true"},
	} {
		code, body := r.send("GET", "/api/v1/namespaces/ns/secrets"+row.query, "", "Authorization", "Bearer "+row.token)
		assert.Equal(t, http.StatusForbidden, code, row)
		assert.NotContains(t, body, `"old"`)
	}
	got, err := r.secrets("", "get").Get(t.Context(), "s", metav1.GetOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	assert.EqualValues(t, "new", got.UID, "the proxy does not list for a caller who may not")
}

func TestWatchesStopAtTheHeldVersion(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		for name, row := range map[string]struct {
			options metav1.ListOptions
			held    []string
		}{
			"from a version": {metav1.ListOptions{ResourceVersion: "9"}, []string{"MODIFIED old@10"}},
			"from any state": {metav1.ListOptions{ResourceVersion: "0"}, []string{"ADDED old@10"}},
			"streaming at 0": {streamingList("0"), []string{"ADDED old@10", "BOOKMARK @10true"}},
		} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, recreated)
				r.show(heldAtTen)
				w, err := r.secrets(contentType, "").Watch(t.Context(), row.options)
				require.NoError(t, err)
				assert.Equal(t, row.held, take(t, w, len(row.held)))
				require.NoError(t, r.control.Show(t.Context(), trace.MarkRelease, View{}))
				assert.Equal(t, []string{"DELETED old@11", "ADDED new@20"}, take(t, w, 2))
				_, released, _ := r.trace().Cut(trace.MarkRelease)
				assert.Len(t, released, 2)
			})
		}
	})
}

func TestAHeldWatchEndsAtItsTimeout(t *testing.T) {
	r := newRig(t, recreated)
	r.show(heldAtTen)
	_, body := r.send("GET", "/api/v1/namespaces/ns/secrets?watch=true&resourceVersion=9&timeoutSeconds=1", "")
	assert.Contains(t, body, "MODIFIED")
	assert.NotContains(t, body, "DELETED")
}

func TestAConsistentStreamingListWaitsOrIsRefused(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		r := newRig(t, recreated)
		r.show(heldAtTen)
		w, err := r.secrets(contentType, "").Watch(t.Context(), streamingList(""))
		require.NoError(t, err)
		assert.Equal(t, []string{"ERROR 504", "closed"}, take(t, w, 2))
		assert.True(t, r.last().Streaming)

		r.show(View{RefuseStreaming: true})
		_, err = r.secrets(contentType, "").Watch(t.Context(), streamingList(""))
		assert.True(t, apierrors.IsInvalid(err), err)
	})
}
