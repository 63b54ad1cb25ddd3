// Package v1alpha1 is the API of the operator, in the group db.assay.internal.
//
// +kubebuilder:object:generate=true
// +groupName=db.assay.internal
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// OwnerUIDLabel is on everything that the operator makes. It holds the UID of
	// the resource that it was made for, because a name can be used again.
	OwnerUIDLabel = "db.assay.internal/owner-uid"
	// Finalizer holds a resource until what was made for it is cleaned up.
	Finalizer = "db.assay.internal/cleanup"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "db.assay.internal", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&MongoDB{}, &MongoDBList{},
		&MongoDBBackup{}, &MongoDBBackupList{},
		&MongoDBBackupPlan{}, &MongoDBBackupPlanList{},
		&MongoDBRestore{}, &MongoDBRestoreList{},
		&MongoDBBinding{}, &MongoDBBindingList{},
		&DNSRecord{}, &DNSRecordList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
