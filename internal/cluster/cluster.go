// Package cluster says what the runner needs of any Kubernetes cluster.
package cluster

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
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
