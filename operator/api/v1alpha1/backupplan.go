package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MongoDBBackupPlan takes backups of a database on a schedule, and prunes them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last Good",type=string,JSONPath=`.status.lastGoodBackup`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 47",message="the name must have at most 47 characters"
type MongoDBBackupPlan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MongoDBBackupPlanSpec `json:"spec"`
	// +optional
	Status MongoDBBackupPlanStatus `json:"status,omitzero"`
}

// MongoDBBackupPlanList is a list of MongoDBBackupPlan.
//
// +kubebuilder:object:root=true
type MongoDBBackupPlanList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MongoDBBackupPlan `json:"items"`
}

// MongoDBBackupPlanSpec says when to take backups, and which to keep.
type MongoDBBackupPlanSpec struct {
	// Database names a MongoDB in the same namespace.
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="database cannot be changed"
	Database string `json:"database"`

	// Schedule is a five-field cron expression in UTC, or a descriptor such as @daily
	// or @every 6h. A leading CRON_TZ=Europe/Paris chooses another time zone.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// Suspend stops both new backups and pruning.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Keep is how many completed backups to keep.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	Keep int32 `json:"keep,omitempty"`

	// MaxAge is the age past which a backup is pruned, unless it is the last good one.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="maxAge must be at least 1s"
	MaxAge *metav1.Duration `json:"maxAge,omitempty"`
}

// MongoDBBackupPlanStatus is what a plan has done.
type MongoDBBackupPlanStatus struct {
	// ObservedGeneration is the generation of the spec that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Stalled and Orphaned.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// DatabaseUID is the database that the plan is for. A namesake never takes its place.
	// +optional
	DatabaseUID string `json:"databaseUID,omitempty"`

	// LastScheduled is the time for which the latest backup was asked.
	// +optional
	LastScheduled *metav1.Time `json:"lastScheduled,omitempty"`

	// LastGoodBackup names the newest completed backup.
	// +optional
	LastGoodBackup string `json:"lastGoodBackup,omitempty"`
}
