package staleview

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/cluster"
)

// Probe reads the view once.
type Probe func(context.Context) error

// Host is a fixture in which a stale view can be staged.
type Host interface {
	// StartAPIProxy runs a proxy until the fixture ends, and points the stopped operator at it.
	StartAPIProxy(ctx context.Context) (*apiproxy.Client, error)
	// OpenProbe returns a way to list a resource at resourceVersion 0 through that proxy, as the
	// harness. The proxy's trace has what was served.
	OpenProbe(ctx context.Context, resource schema.GroupVersionResource) (Probe, error)
	// OpenStale starts a source in the way that the run asks for, and says which that is.
	OpenStale(ctx context.Context, options cluster.LagOptions) (Source, Way, error)
	// DatabaseKind is the kind of the profile's custom resource.
	DatabaseKind() (schema.GroupVersionKind, error)
}
