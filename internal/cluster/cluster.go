// Package cluster says what the runner needs of any Kubernetes cluster.
package cluster

import "k8s.io/client-go/rest"

// Cluster is a running cluster whose nodes can pull the images that the harness stored.
type Cluster interface {
	// Kind is the value of --cluster that selects this back end.
	Kind() string
	// RESTConfig returns a fresh copy of an administrator's configuration.
	RESTConfig() *rest.Config
	// Close ends a cluster that the run made, and lets go of one that outlives it.
	Close() error
}
