package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Lagger is a cluster that can run a second, really lagging apiserver.
type Lagger interface {
	// StartLagging returns once the apiserver serves the resource from its cache. It lives until it
	// is closed or this process ends.
	StartLagging(ctx context.Context, options LagOptions) (Lagging, error)
}

// LagOptions describe a stale view.
type LagOptions struct {
	// Resource is the one that lags.
	Resource schema.GroupVersionResource `json:"resource"`
	// RefuseStreaming turns streaming lists off, as they are in older versions of Kubernetes.
	RefuseStreaming bool `json:"refuseStreaming"`
}

// Lagging is an apiserver whose cache of one resource can be stopped.
type Lagging interface {
	// Address is the host and port at which pods reach it. The cluster's CA vouches for it.
	Address() string
	// Pause stops the cache where it is.
	Pause(ctx context.Context) error
	// StopAt lets the cache run up to a version and no further, and returns once it is there.
	StopAt(ctx context.Context, version uint64) error
	// Resume lets the cache catch up.
	Resume(ctx context.Context) error
	Close() error
}
