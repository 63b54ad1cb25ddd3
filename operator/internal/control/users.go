package control

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OpenShift gives each namespace ranges of ids, such as 1000650000/10000, and refuses pods that use others.
const (
	userRange  = "openshift.io/sa.scc.uid-range"
	groupRange = "openshift.io/sa.scc.supplemental-groups"
)

// Users gives pods the ids that their namespace allows. Its zero value leaves them as they are.
type Users struct{ namespaces client.Reader }

// FindUsers looks whether the cluster is OpenShift.
func FindUsers(mapper meta.RESTMapper, live client.Reader) (Users, error) {
	_, err := mapper.RESTMapping(schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"})
	if meta.IsNoMatchError(err) {
		return Users{}, nil
	}
	return Users{live}, err
}

// Assign names the ids, and does not leave them to OpenShift, which gives none to a pod that may have any. That pod
// would run as its image's user, who is often root.
func (u Users) Assign(ctx context.Context, namespace string, pod *corev1.PodSpec) error {
	if u.namespaces == nil {
		return nil
	}
	var ns corev1.Namespace
	if err := u.namespaces.Get(ctx, client.ObjectKey{Name: namespace}, &ns); apierrors.IsForbidden(err) {
		return nil // an installation without this right keeps the fixed ids
	} else if err != nil {
		return fmt.Errorf("reading the user ids of the namespace %s: %w", namespace, err)
	}
	var user int64
	if _, err := fmt.Sscanf(ns.Annotations[userRange], "%d", &user); err != nil {
		return fmt.Errorf("the namespace %s has no range of user ids in %s: %w", namespace, userRange, err)
	}
	group := user
	_, _ = fmt.Sscanf(ns.Annotations[groupRange], "%d", &group) // without that range, OpenShift too takes the users'
	pod.SecurityContext.RunAsUser, pod.SecurityContext.RunAsGroup, pod.SecurityContext.FSGroup = &user, &group, &group
	return nil
}
