package apiproxy

import (
	"errors"
	"net/http"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

var errCut = errors.New("the caller has been cut off")

// Cut names a write. Once the apiserver has carried it out, the caller gets no answer to it or to any
// later request, so the cluster is left as if the caller had died there. Its lease is exempt, so that
// its successor need not wait for that to expire.
type Cut struct {
	Namespace string          `json:"namespace"`
	After     trace.Signature `json:"after"`
	// Since is the present version, by which a write that changes nothing is told and passed over.
	Since uint64 `json:"since,omitempty"`
}

func (c Cut) triggeredBy(e trace.Entry) bool {
	return e.Changed(c.Since) && e.Namespace == c.Namespace && e.Signature() == c.After
}

// trigger reports whether the entry is the write that the view's cut was waiting for.
func (s *viewState) trigger(e trace.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut || !s.view.Cut.triggeredBy(e) {
		return false
	}
	s.cut = true
	return true
}

func (s *viewState) cutsOff(req trace.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cut && !req.OnLock(s.view.Cut.Namespace)
}

// hang lasts long enough for the harness to stop the caller, and then fails the request, so that a
// caller that ignores the signal does not use up its grace period.
func (rec recorder) hang(r *http.Request) error {
	select {
	case <-r.Context().Done():
	case <-time.After(2 * rec.wait):
	}
	return errCut
}
