// Package objects builds the Kubernetes objects of a database. Everything here is a
// pure function of the resource.
package objects

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// The labels on what the operator makes, beside v1alpha1.OwnerUIDLabel.
const (
	NameLabel      = "app.kubernetes.io/name"
	InstanceLabel  = "app.kubernetes.io/instance"
	ComponentLabel = "app.kubernetes.io/component"
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// Manager is the value of ManagedByLabel.
	Manager = "assay-operator"
)

// SecretRole says which of a database's Secrets is meant.
type SecretRole string

// The Secrets of a database.
const (
	AppSecret       SecretRole = "app"
	OperatorSecret  SecretRole = "operator"
	MonitorSecret   SecretRole = "monitor"
	KeyfileSecret   SecretRole = "keyfile"
	AuthoritySecret SecretRole = "ca-key"
	BundleSecret    SecretRole = "ca"
	MemberTLSSecret SecretRole = "member-tls"
	// MemberKeyfileSecret has the key that the members use, whatever becomes of KeyfileSecret.
	MemberKeyfileSecret SecretRole = "member-keyfile"
)

// SecretName names one of db's Secrets.
func SecretName(db *v1alpha1.MongoDB, role SecretRole) string {
	return db.Name + "-" + string(role)
}

// PodName names the pod of a member.
func PodName(db *v1alpha1.MongoDB, ordinal int) string {
	return fmt.Sprintf("%s-%d", db.Name, ordinal)
}

// ClaimName names the volume claim of a member.
func ClaimName(db *v1alpha1.MongoDB, ordinal int) string {
	return dataVolume + "-" + PodName(db, ordinal)
}

// ServiceHost is the DNS name of db's headless Service.
func ServiceHost(db *v1alpha1.MongoDB, clusterDomain string) string {
	return fmt.Sprintf("%s.%s.svc.%s", db.Name, db.Namespace, clusterDomain)
}

// Hosts are the DNS names of the first n members.
func Hosts(db *v1alpha1.MongoDB, clusterDomain string, n int) []string {
	hosts := make([]string, n)
	for i := range hosts {
		hosts[i] = PodName(db, i) + "." + ServiceHost(db, clusterDomain)
	}
	return hosts
}

// FenceHolder is the UID of the restore that locks applications out of db, or nothing.
func FenceHolder(db *v1alpha1.MongoDB) string {
	if !db.Fenced() {
		return ""
	}
	return db.Status.Fence.RestoreUID
}

// Labels go on everything that is made for db.
func Labels(db *v1alpha1.MongoDB) map[string]string {
	return map[string]string{
		NameLabel:              "mongodb",
		InstanceLabel:          db.Name,
		ManagedByLabel:         Manager,
		v1alpha1.OwnerUIDLabel: string(db.UID),
	}
}

// MemberLabels select db's StatefulSet, pods and claims, and never a namesake's.
func MemberLabels(db *v1alpha1.MongoDB) map[string]string {
	labels := Labels(db)
	labels[ComponentLabel] = "member"
	return labels
}

// Meta is the metadata of an object that is collected as garbage once db is gone.
func Meta(db *v1alpha1.MongoDB, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: db.Namespace, Labels: Labels(db),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(db, v1alpha1.GroupVersion.WithKind("MongoDB"))},
	}
}
