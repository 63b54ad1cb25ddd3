package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// StoreLabel set to "true" makes a Secret in the operator's namespace a backup store.
	StoreLabel = "db.assay.internal/backup-store"
	// PurgeAnnotation set to "true" has a MongoDBBackup's archive deleted
	// with it, whatever the database's policy.
	PurgeAnnotation = "db.assay.internal/purge"
	// PolicyAnnotation is on the claims of a database whose storage policy is, or has been, Delete.
	PolicyAnnotation = "db.assay.internal/deletion-policy"
	// PlanLabel is on a scheduled backup, with the UID of its plan.
	PlanLabel = "db.assay.internal/plan-uid"

	// ConditionOrphaned is true on a backup or a plan whose database is gone.
	ConditionOrphaned = "Orphaned"
)

// BackupSpec says where a database's backups go, and what becomes of them.
type BackupSpec struct {
	// Store names a Secret in the operator's namespace that describes an S3 bucket.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Store string `json:"store"`

	// Timeout is how long one job may take.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="timeout must be at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Resources are those of each backup and restore job.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// DeletionPolicy says what becomes of the archives when their MongoDBBackup, the
	// database or its namespace is deleted.
	// +optional
	// +kubebuilder:default=Retain
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Location is a folder in a store.
type Location struct {
	// Store names a Secret in the operator's namespace.
	Store string `json:"store"`
	// Bucket is the bucket that the store named when the folder was made.
	Bucket string `json:"bucket"`
	// Path is the folder's whole key prefix, and ends in a slash.
	Path string `json:"path"`
}

// BackupPrefix is the folder that holds all of a database's backups. It is recorded
// before anything is written there.
type BackupPrefix struct {
	Location `json:",inline"`
	// DeletionPolicy is the policy that the owner marker is known to hold.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Phase says how far a backup or a restore has come.
type Phase string

// The phases. Only a restore is ever AwaitingInspection; Completed and Failed are final.
const (
	Pending            Phase = "Pending"
	Running            Phase = "Running"
	AwaitingInspection Phase = "AwaitingInspection"
	Completed          Phase = "Completed"
	Failed             Phase = "Failed"
)

// Final reports whether no other phase can follow.
func (p Phase) Final() bool { return p == Completed || p == Failed }

// Progress is the part of their status that backups and restores share.
type Progress struct {
	// ObservedGeneration is the generation of the spec that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Stalled and, for a backup, Orphaned.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Pending, Running, AwaitingInspection, Completed or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// DatabaseUID is the database that the work is for. A namesake never takes its place.
	// +optional
	DatabaseUID string `json:"databaseUID,omitempty"`

	// Attempt counts the jobs, from 1.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Failures counts the jobs that failed and were followed by another.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// Location is the folder of the archive and its manifest.
	// +optional
	Location *Location `json:"location,omitempty"`

	// SHA256 is the archive's hash, in hexadecimal.
	// +optional
	SHA256 string `json:"sha256,omitempty"`

	// CompletedAt is when the archive was stored, or loaded.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
}

// MongoDBBackup is one backup of a database, consistent at one point in time.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=`.status.bytes`
// +kubebuilder:printcolumn:name="Orphaned",type=string,JSONPath=`.status.conditions[?(@.type=="Orphaned")].status`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters"
type MongoDBBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MongoDBBackupSpec `json:"spec"`
	// +optional
	Status MongoDBBackupStatus `json:"status,omitzero"`
}

// MongoDBBackupList is a list of MongoDBBackup.
//
// +kubebuilder:object:root=true
type MongoDBBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MongoDBBackup `json:"items"`
}

// MongoDBBackupSpec asks for a backup.
type MongoDBBackupSpec struct {
	// Database names a MongoDB in the same namespace.
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="database cannot be changed"
	Database string `json:"database"`
}

// MongoDBBackupStatus is how far a backup has come.
type MongoDBBackupStatus struct {
	Progress `json:",inline"`

	// Bytes is the size of the archive.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// PointInTime is the time of the last write that the archive holds.
	// +optional
	PointInTime *metav1.Time `json:"pointInTime,omitempty"`
}
