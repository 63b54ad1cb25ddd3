package apiproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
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
	Expired bool `json:"expired,omitempty"`
	Cut     Cut  `json:"cut,omitzero"`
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
