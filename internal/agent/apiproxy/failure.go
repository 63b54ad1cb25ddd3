package apiproxy

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Failure names a write that is to fail once.
type Failure struct {
	// Kind is plan.Conflict or plan.ServerError, with which the write is not carried out, or plan.LostAnswer, with which it is.
	Kind      plan.Kind       `json:"kind"`
	Namespace string          `json:"namespace"`
	Write     trace.Signature `json:"write"`
	// Since is the present version. No answer is lost of a write that changes nothing.
	Since uint64 `json:"since,omitempty"`
}

// hits is asked before a request is passed on, and again with its answer.
func (f Failure) hits(e trace.Entry) bool {
	if e.Namespace != f.Namespace || e.Signature() != f.Write || e.DryRun {
		return false
	}
	if f.Kind == plan.LostAnswer {
		return e.Changed(f.Since)
	}
	// Only a write that names a version can conflict.
	return e.Code == 0 && (f.Kind == plan.ServerError || e.Preconditions.ResourceVersion != "")
}

// answer has the words of an apiserver, and none that would make a client library try again by itself.
func (f Failure) answer() status {
	switch f.Kind {
	case plan.Conflict:
		why := errors.New("the object has been modified; please apply your changes to the latest version and try again")
		return status(apierrors.NewConflict(schema.ParseGroupResource(f.Write.Resource), f.Write.Name, why).ErrStatus)
	case plan.LostAnswer:
		return status(apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0).ErrStatus)
	}
	return status(apierrors.NewInternalError(errors.New("etcdserver: leader changed")).ErrStatus)
}

// fail returns the answer of the view's failure if the entry is the write that it was waiting for, and else nil.
func (rec recorder) fail(r *http.Request, e trace.Entry) *http.Response {
	failure, hit := rec.views.spend(e)
	if !hit {
		return nil
	}
	answer := failure.answer()
	if e.Code == 0 {
		e.Code, e.Reason = int(answer.Code), string(answer.Reason)
		rec.log.add(e)
	}
	rec.log.add(trace.Entry{Mark: trace.MarkFail})
	return answer.response(r)
}

func (s *viewState) spend(e trace.Entry) (_ Failure, hit bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := s.view.Failure
	if hit = failure.Kind != "" && failure.hits(e); hit {
		s.view.Failure = Failure{}
	}
	return failure, hit
}
