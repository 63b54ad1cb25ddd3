package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxMembers is the most voting members that a replica set can have.
const MaxMembers = 7

// The condition types of a MongoDB.
const (
	// ConditionReady is true when all of the spec is in effect and every member is healthy.
	ConditionReady = "Ready"
	// ConditionAvailable is true while a primary and a majority of members are healthy.
	ConditionAvailable = "Available"
	// ConditionStalled is true when the operator cannot go on until someone acts.
	ConditionStalled = "Stalled"
)

// DeletionPolicy says what becomes of data when its owner goes.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	Retain DeletionPolicy = "Retain"
	Delete DeletionPolicy = "Delete"
)

// MongoDB is a replica set with TLS and authentication.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=mongodbs
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.members
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.spec.members`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.readyMembers`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="the name must start with a letter and have at most 40 lower-case letters, digits and hyphens"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.backup) || (has(self.spec.backup) && self.spec.backup.store == oldSelf.status.backup.store)",message="spec.backup cannot be removed, nor its store changed, once the database has a prefix there"
// +kubebuilder:validation:XValidation:rule="quantity(self.spec.storage.size).compareTo(quantity(oldSelf.spec.storage.size)) >= 0 || (has(oldSelf.status) && has(oldSelf.status.storageSize) && quantity(self.spec.storage.size).compareTo(quantity(oldSelf.status.storageSize)) >= 0)",message="spec.storage.size cannot go below what the claims ask for"
type MongoDB struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MongoDBSpec `json:"spec"`
	// +optional
	Status MongoDBStatus `json:"status,omitzero"`
}

// MongoDBList is a list of MongoDB.
//
// +kubebuilder:object:root=true
type MongoDBList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MongoDB `json:"items"`
}

// MongoDBSpec is the replica set that is wanted.
type MongoDBSpec struct {
	// Members is the number of voting, data-bearing members.
	// +kubebuilder:validation:Enum=1;3;5;7
	Members int32 `json:"members"`

	// Image has mongod on its PATH. Changing it restarts the members one at a time.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image"`

	// FeatureCompatibilityVersion, such as "7.0", is how far the operator raises MongoDB's
	// setting of that name. If unset, the setting follows each upgrade of Image, after
	// which the older image cannot read the data. The operator never lowers it.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]?\.[0-9]{1,2}$`
	FeatureCompatibilityVersion string `json:"featureCompatibilityVersion,omitempty"`

	// ImagePullSecrets are used to pull the images of a member's pod.
	// +optional
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// Database is the one database that the application account may use.
	// +optional
	// +kubebuilder:default=app
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +kubebuilder:validation:XValidation:rule="!(self.lowerAscii() in ['admin', 'local', 'config'])",message="admin, local and config belong to MongoDB"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="database cannot be changed"
	Database string `json:"database,omitempty"`

	// Resources are those of each member. Changing them restarts the members one at a time.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Storage describes each member's volume.
	// +optional
	// +kubebuilder:default={}
	Storage StorageSpec `json:"storage,omitzero"`

	// TLS says where certificates come from. TLS cannot be turned off.
	// +optional
	// +kubebuilder:default={}
	TLS TLSSpec `json:"tls,omitzero"`

	// Backup is needed to back the database up, and to restore into it.
	// +optional
	Backup *BackupSpec `json:"backup,omitempty"`
}

// StorageSpec describes the members' volume claims.
//
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)",message="storageClassName cannot be changed"
type StorageSpec struct {
	// Size is the capacity that each claim asks for, in Mi, Gi or Ti. It can be raised
	// where the storage class allows expansion, and lowered only as far as status.storageSize.
	// +optional
	// +kubebuilder:default="1Gi"
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]*(Mi|Gi|Ti)$`
	// +kubebuilder:validation:XValidation:rule="quantity(self).compareTo(quantity('512Mi')) >= 0",message="size must be at least 512Mi"
	Size string `json:"size,omitempty"`

	// StorageClassName is the class of the claims; the cluster's default if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`

	// DeletionPolicy says what becomes of a claim when its member is removed or
	// the database is deleted.
	// +optional
	// +kubebuilder:default=Retain
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// AdoptFrom is the UID of a deleted database of the same name, whose retained
	// claims this one takes over, with their data.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	AdoptFrom string `json:"adoptFrom,omitempty"`
}

// TLSSpec selects a CA that the operator manages or, with SecretName, the user's certificate.
//
// +kubebuilder:validation:XValidation:rule="has(self.secretName) == has(oldSelf.secretName)",message="a database cannot move between a managed CA and a supplied Secret"
// +kubebuilder:validation:XValidation:rule="!has(self.secretName) || (self.leafGeneration == 0 && self.caGeneration == 0)",message="leafGeneration and caGeneration apply only to a managed CA; renew a supplied Secret at its issuer"
// +kubebuilder:validation:XValidation:rule="!has(self.renewBefore) || duration(self.renewBefore) + duration('10s') <= duration(self.duration)",message="renewBefore must be at least 10s shorter than duration"
type TLSSpec struct {
	// SecretName names a Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName,omitempty"`

	// LeafGeneration is raised to ask for a new member certificate.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="leafGeneration cannot go down"
	LeafGeneration int64 `json:"leafGeneration,omitempty"`

	// CAGeneration is raised to ask for a new CA, with a new key and subject.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="caGeneration cannot go down"
	CAGeneration int64 `json:"caGeneration,omitempty"`

	// Duration is the lifetime of a member certificate.
	// +optional
	// +kubebuilder:default="2160h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1h') && duration(self) <= duration('8760h')",message="duration must be between 1h and 8760h"
	Duration *metav1.Duration `json:"duration,omitempty"`

	// RenewBefore is how long before its expiry a member certificate is renewed;
	// a third of Duration if unset.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('5m')",message="renewBefore must be at least 5m"
	RenewBefore *metav1.Duration `json:"renewBefore,omitempty"`

	// CAOverlap is how long after a rotation clients that trust only the old CA still connect.
	// +optional
	// +kubebuilder:default="168h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('8760h')",message="caOverlap must be between 1s and 8760h"
	CAOverlap *metav1.Duration `json:"caOverlap,omitempty"`
}

// MongoDBStatus is what the operator last observed.
type MongoDBStatus struct {
	// ObservedGeneration is the generation of the spec that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Available and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Initialized records that the replica set has had a primary. From then on the
	// operator never starts a new, empty set in its place.
	// +optional
	Initialized bool `json:"initialized,omitempty"`

	// Members is the number of members in the replica set's configuration.
	// +optional
	Members int32 `json:"members"`

	// ReadyMembers is the number of them that are a healthy primary or secondary.
	// +optional
	ReadyMembers int32 `json:"readyMembers"`

	// Primary is the name of the primary's pod.
	// +optional
	Primary string `json:"primary,omitempty"`

	// EngineVersion is the release series of MongoDB, such as "8.0", that every member
	// ran when the last upgrade was complete.
	// +optional
	EngineVersion string `json:"engineVersion,omitempty"`

	// FeatureCompatibilityVersion is MongoDB's setting of that name.
	// +optional
	FeatureCompatibilityVersion string `json:"featureCompatibilityVersion,omitempty"`

	// StorageSize is the most that a member's claim asks for.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	StorageSize string `json:"storageSize,omitempty"`

	// AccountsVersion identifies the versions of the account Secrets that are in effect.
	// +optional
	AccountsVersion string `json:"accountsVersion,omitempty"`

	// TLS describes the latest certificate that every member was seen to serve.
	// +optional
	TLS *TLSStatus `json:"tls,omitempty"`

	// Backup is where the database's backups are.
	// +optional
	Backup *BackupPrefix `json:"backup,omitempty"`

	// Fence is set while a restore keeps applications out.
	// +optional
	Fence *Fence `json:"fence,omitempty"`
}

// TLSStatus describes a certificate that every member serves.
type TLSStatus struct {
	// LeafGeneration is the spec.tls.leafGeneration that it satisfies.
	LeafGeneration int64 `json:"leafGeneration"`
	// CAGeneration is the spec.tls.caGeneration that it satisfies.
	CAGeneration int64 `json:"caGeneration"`
	// Fingerprint is the SHA-256 of the certificate.
	Fingerprint string `json:"fingerprint"`
	// NotAfter is when it expires.
	NotAfter metav1.Time `json:"notAfter"`
	// OverlapUntil is when trust in the previous CA ends.
	// +optional
	OverlapUntil *metav1.Time `json:"overlapUntil,omitempty"`
}
