package apiproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// View is what the proxy shows its callers. The zero View is the present, from the usual apiserver.
type View struct {
	// Upstream is the host and port of another apiserver of the same cluster to send requests to.
	Upstream string `json:"upstream,omitempty"`
	// RefuseStreaming answers streaming lists as an apiserver without the WatchList feature does.
	RefuseStreaming bool `json:"refuseStreaming,omitempty"`
	// Resource, as in "statefulsets.apps", is served as if its cache had stopped at Version.
	Resource string `json:"resource,omitempty"`
	Version  uint64 `json:"version,omitempty"`
	// Expired says that the events of Resource after Version are lost, and not held: a watch that has
	// yet to get them must list again.
	Expired bool    `json:"expired,omitempty"`
	Cut     Cut     `json:"cut,omitzero"`
	Failure Failure `json:"failure,omitzero"`
}

func (v View) validate() error {
	if (v.Resource == "") != (v.Version == 0) {
		return errors.New("a held view needs both a resource and a version")
	}
	if v.Upstream != "" {
		if _, _, err := net.SplitHostPort(v.Upstream); err != nil {
			return fmt.Errorf("upstream: %w", err)
		}
	}
	return nil
}

// hides reports whether the view has yet to reach a version of a resource.
func (v View) hides(resource string, version uint64) bool {
	return v.holds(resource) && version > v.Version
}

func (v View) holds(resource string) bool { return v.Resource == resource && !v.Expired }

func (v View) expires(resource string) bool { return v.Resource == resource && v.Expired }

// viewState holds the current view and wakes the requests that wait for it to move.
type viewState struct {
	mu      sync.Mutex
	view    View
	changed chan struct{}
	// cut says that the view's Cut has been set off.
	cut bool
}

func (s *viewState) get() (View, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view, s.changed
}

func (s *viewState) set(v View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.view, s.changed, s.cut = v, make(chan struct{}), false
}

// await reports whether the view reached a version of a resource before ctx ended.
func (s *viewState) await(ctx context.Context, resource string, version uint64) bool {
	for {
		view, changed := s.get()
		if !view.hides(resource, version) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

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
