// Package cluster says what the runner needs of any Kubernetes cluster.
package cluster

import (
	"context"
	"io"
	"net"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Cluster is a running cluster whose nodes can pull the images that the harness stored.
type Cluster interface {
	// Kind is the value of --cluster that selects this back end.
	Kind() string
	// RESTConfig returns a fresh copy of an administrator's configuration.
	RESTConfig() *rest.Config
	// Close ends a cluster that the run made, and lets go of one that outlives it.
	Close() error
}

// Keeper is a cluster that outlives a harness that is killed, and can then start its operators again.
type Keeper interface {
	// KeepOperator is given the Deployment as the profile has it, before any scenario has changed it.
	KeepOperator(ctx context.Context, d *appsv1.Deployment) error
}

// Local is a cluster whose nodes' files this process can read. That costs the nodes far less than a stream through the apiserver.
type Local interface {
	// OpenLog returns a container's log as the apiserver would, with timestamps. With follow it ends when the container does.
	OpenLog(ctx context.Context, c Container, follow bool) (io.ReadCloser, error)
	// DialVolume connects to a socket in a pod's emptyDir.
	DialVolume(ctx context.Context, pod *corev1.Pod, volume, socket string) (net.Conn, error)
}

// Container is one run of a container.
type Container struct{ Node, Namespace, Pod, Name, ID string }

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
