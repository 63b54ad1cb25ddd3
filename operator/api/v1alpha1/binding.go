package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// ClientOfLabel is on the pods of the operator's jobs. It holds the UID of the
	// MongoDB whose members they may reach.
	ClientOfLabel = "db.assay.internal/client-of"
	// ScraperLabel set to "true" lets a pod in a database's namespace, or
	// every pod of a namespace, reach the members' metrics.
	ScraperLabel = "db.assay.internal/metrics-scraper"
)

// MongoDBBinding grants one workload access to one database: an account, a Secret and
// a NetworkPolicy. Deleting it takes all three away, and ends the account's sessions.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=mongodbbindings
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="servicebinding.io/provisioned-service=true"
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.binding.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,53}[a-z0-9])?$')",message="the name must have at most 55 lower-case letters, digits and hyphens"
type MongoDBBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec cannot be changed, as a workload that lost the binding would keep its password.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a binding cannot be changed; make another and delete this one"
	Spec MongoDBBindingSpec `json:"spec"`
	// +optional
	Status MongoDBBindingStatus `json:"status,omitzero"`
}

// MongoDBBindingList is a list of MongoDBBinding.
//
// +kubebuilder:object:root=true
type MongoDBBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MongoDBBinding `json:"items"`
}

// MongoDBBindingSpec says who may use which database.
type MongoDBBindingSpec struct {
	// Database names a MongoDB in the same namespace.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Database string `json:"database"`

	// Selector chooses the workload's pods, in the same namespace.
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="an empty selector would admit every pod of the namespace"
	Selector metav1.LabelSelector `json:"selector"`

	// Role is what the account may do in the MongoDB's spec.database.
	// +optional
	// +kubebuilder:default=readWrite
	// +kubebuilder:validation:Enum=read;readWrite
	Role string `json:"role,omitempty"`
}

// MongoDBBindingStatus is what the operator last observed.
type MongoDBBindingStatus struct {
	// ObservedGeneration is the generation of the spec that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Binding names the Secret to mount, where servicebinding.io looks for it.
	// +optional
	Binding *corev1.LocalObjectReference `json:"binding,omitempty"`

	// FencedBy is the UID of the restore for which the account has been taken away.
	// +optional
	FencedBy string `json:"fencedBy,omitempty"`
}
