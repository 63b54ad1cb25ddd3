package backupstore

import "fmt"

const (
	// MarkerFile is at the top of each database's prefix.
	MarkerFile = "owner.json"
	// ManifestFile is in each backup's folder, once the backup is whole.
	ManifestFile = "manifest.json"
	// PolicyDelete is the only policy under which data may go without being named.
	PolicyDelete = "Delete"
)

// Owner identifies a database among all that were ever made, in any cluster.
type Owner struct {
	// Cluster is the UID of the namespace kube-system.
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// Folder is the owner's prefix, below the store's own. The UID keeps a namesake out of it.
func (o Owner) Folder() string { return fmt.Sprintf("%s/%s-%s/", o.Namespace, o.Name, o.UID) }

// Marker tells a scan of the bucket whose a prefix is, when no Kubernetes object is left to ask.
type Marker struct {
	Owner
	// Policy is Retain or Delete.
	Policy string `json:"policy"`
}
