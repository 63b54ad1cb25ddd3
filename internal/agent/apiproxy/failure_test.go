package apiproxy

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

func TestAWriteFailsOnce(t *testing.T) {
	for kind, c := range map[plan.Kind]struct {
		is      func(error) bool
		reached int32
	}{
		plan.Conflict: {apierrors.IsConflict, 0}, plan.ServerError: {apierrors.IsInternalError, 0}, plan.LostAnswer: {apierrors.IsTimeout, 1},
	} {
		t.Run(string(kind), func(t *testing.T) {
			var reached atomic.Int32
			r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut {
					reached.Add(1)
				}
				reply(w, r, http.StatusOK, secret("u", "5"))
			})
			secrets := r.secrets("application/json", "token")
			r.show(View{Failure: Failure{Kind: kind, Namespace: "ns", Write: trace.Signature{Verb: trace.Update, Resource: "secrets", Name: "s"}}})
			_, err := secrets.Create(t.Context(), secret("", ""), metav1.CreateOptions{})
			require.NoError(t, err, "another write is not the one")

			_, err = secrets.Update(t.Context(), secret("u", "4"), metav1.UpdateOptions{})
			require.True(t, c.is(err), err)
			require.Equal(t, c.reached, reached.Load())
			entries := r.trace()
			require.Equal(t, trace.MarkFail, entries[len(entries)-1].Mark)
			require.Equal(t, kind == plan.LostAnswer, entries[len(entries)-2].Wrote(), "the trace has what the apiserver did")

			_, err = secrets.Update(t.Context(), secret("u", "4"), metav1.UpdateOptions{})
			require.NoError(t, err)
		})
	}
}

func TestOnlyWhatCanFailSoDoes(t *testing.T) {
	update := trace.Entry{Request: trace.Request{Verb: trace.Update, Resource: "secrets", Namespace: "ns", Name: "s"}}
	failure := func(kind plan.Kind) Failure {
		return Failure{Kind: kind, Namespace: "ns", Write: update.Signature(), Since: 5}
	}
	require.False(t, failure(plan.Conflict).hits(update), "it names no version")
	update.Code, update.Objects = http.StatusOK, []trace.Object{{Name: "s", Version: "5"}}
	require.False(t, failure(plan.LostAnswer).hits(update), "it changed nothing")
	require.False(t, failure(plan.ServerError).hits(update), "it has been carried out")
}
