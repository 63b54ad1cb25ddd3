package sdk

import "k8s.io/apimachinery/pkg/types"

// Backup is what the operator says of one backup resource at one moment.
type Backup struct {
	Name string
	// Good says that the operation backup counts it as done, and Failed that it counts it as refused.
	Good, Failed bool
	// Removed says that the resource is gone, or is being deleted.
	Removed bool
	// State is its status in words.
	State string
}

// BackupWorker is a running container that may do a backup's work: that of a Job, of a bare pod, or a member's sidecar.
type BackupWorker struct {
	Namespace, Pod         string
	PodUID                 types.UID
	IP                     string
	Container, ContainerID string
}
