package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DNSRecord publishes each member of a database as POD.ROOTDOMAIN, in a zone that others may share.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=dnsrecords
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Root domain",type=string,JSONPath=`.spec.rootDomain`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters"
type DNSRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DNSRecordSpec `json:"spec"`
	// +optional
	Status DNSRecordStatus `json:"status,omitzero"`
}

// DNSRecordList is a list of DNSRecord.
//
// +kubebuilder:object:root=true
type DNSRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DNSRecord `json:"items"`
}

// DNSRecordSpec says what to publish, and where.
type DNSRecordSpec struct {
	// Database names a MongoDB in the same namespace.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="database cannot be changed"
	Database string `json:"database"`

	// Zone names a Secret in the operator's namespace that describes a DNS zone.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="zone cannot be changed"
	Zone string `json:"zone"`

	// RootDomain is the zone's name or one below it, in lower case and without a final dot.
	// +kubebuilder:validation:MaxLength=210
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="rootDomain cannot be changed"
	RootDomain string `json:"rootDomain"`

	// TTL is for how many seconds a resolver may keep an address.
	// +optional
	// +kubebuilder:default=30
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	TTL int32 `json:"ttl,omitempty"`

	// RefreshSeconds is how often the zone is read, to mend the entries and to list its owners.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=600
	RefreshSeconds int32 `json:"refreshSeconds,omitempty"`
}

// DNSRecordStatus is what the operator last observed.
type DNSRecordStatus struct {
	// ObservedGeneration is the generation of the spec that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Zone is the name of the zone. It is recorded before anything is written there.
	// +optional
	Zone string `json:"zone,omitempty"`

	// DomainOwners are the ids of all owners that have entries under the root domain. An
	// owner's id is the UID of its DNSRecord. It is empty while the zone cannot be read.
	// +optional
	// +listType=atomic
	DomainOwners []string `json:"domainOwners,omitempty"`
}
