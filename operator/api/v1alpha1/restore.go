package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Fence keeps applications out of a database. It is in the database's status so
// that it outlives the restore that set it, and no edit of the spec can lose it.
type Fence struct {
	// Restore names the MongoDBRestore that holds the fence.
	Restore string `json:"restore"`
	// RestoreUID is its UID.
	RestoreUID string `json:"restoreUID"`
	// Closed says that the application account is gone.
	// +optional
	Closed bool `json:"closed,omitempty"`
	// Loading says that the database was seen empty behind the closed fence, so all
	// that it holds now comes from a restore.
	// +optional
	Loading bool `json:"loading,omitempty"`
}

// Fenced reports whether applications must be kept out of the database.
func (db *MongoDB) Fenced() bool { return db.Status.Fence != nil }

// MongoDBRestore loads a backup into an empty database.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters"
// +kubebuilder:validation:XValidation:rule="!self.spec.inspected || (oldSelf.hasValue() && (oldSelf.value().spec.inspected || (has(oldSelf.value().status) && has(oldSelf.value().status.completedAt))))",optionalOldSelf=true,message="inspected can be set only once the phase is AwaitingInspection"
type MongoDBRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MongoDBRestoreSpec `json:"spec"`
	// +optional
	Status Progress `json:"status,omitzero"`
}

// MongoDBRestoreList is a list of MongoDBRestore.
//
// +kubebuilder:object:root=true
type MongoDBRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MongoDBRestore `json:"items"`
}

// MongoDBRestoreSpec asks for a restore.
type MongoDBRestoreSpec struct {
	// Database names the target: an empty MongoDB in the same namespace.
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="database cannot be changed"
	Database string `json:"database"`

	// From says which backup to load.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="from cannot be changed"
	From RestoreSource `json:"from"`

	// Inspected is set by whoever has looked at the loaded data, and lets applications in.
	// +optional
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self || !oldSelf",message="inspected cannot be taken back"
	Inspected bool `json:"inspected,omitempty"`
}

// RestoreSource is a backup, given by its resource or, when that is gone, by its folder.
//
// +kubebuilder:validation:XValidation:rule="has(self.backup) != has(self.path)",message="give exactly one of backup and path"
// +kubebuilder:validation:XValidation:rule="!has(self.store) || has(self.path)",message="store goes only with path"
type RestoreSource struct {
	// Backup names a MongoDBBackup in the same namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Backup string `json:"backup,omitempty"`

	// Path is the folder of a backup in the store's bucket, as in a backup's status.location.path.
	// +optional
	// +kubebuilder:validation:MaxLength=900
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_][-A-Za-z0-9_.]*/)+$`
	Path string `json:"path,omitempty"`

	// Store is the store that Path is in; the target's own if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Store string `json:"store,omitempty"`
}
