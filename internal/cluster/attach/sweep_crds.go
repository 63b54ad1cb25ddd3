package attach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

// sweepCRDs removes all of a run's CRDs or none, since whoever uses one may need the others.
func (s *sweeper) sweepCRDs(ctx context.Context, crds []object) error {
	for _, crd := range crds {
		user, err := s.userOf(ctx, crd)
		if err != nil {
			return fmt.Errorf("cannot tell whether %s is in use: %w", describe(crd), err)
		}
		if user != "" {
			for _, kept := range crds {
				s.note(&s.Kept, describe(kept)+": "+user)
			}
			return nil
		}
	}
	return s.remove(ctx, crds)
}

// userOf says who else needs a CRD. Deleting it would delete their objects.
func (s *sweeper) userOf(ctx context.Context, o object) (string, error) {
	crd, err := getCRD(ctx, s.conn, o.Name)
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	for _, entry := range crd.ManagedFields {
		// This is how kubectl, Helm and GitOps tools install one, and a run with --lab. An attached run never applies.
		if applied := entry.Operation == metav1.ManagedFieldsOperationApply; entry.Subresource == "" &&
			(applied || strings.HasPrefix(entry.Manager, "kubectl") || strings.HasPrefix(entry.Manager, "helm")) {
			return fmt.Sprintf("%s has since written %s", entry.Manager, crd.Name), nil
		}
	}
	kind := kindOf(crd)
	namespaces, err := kube.ListKinds(ctx, s.conn, []schema.GroupVersionKind{namespaceKind}, client.HasLabels{kube.LabelRun})
	if err != nil {
		return "", err
	}
	for _, ns := range namespaces {
		if made(ns) && ns.DeletionTimestamp == nil && slices.ContainsFunc(kindsIn(ns), func(k schema.GroupVersionKind) bool { return k.GroupKind() == kind.GroupKind() }) {
			return "the run " + ns.Labels[kube.LabelRun] + " uses " + crd.Name, nil
		}
	}
	// No error is taken for an empty list here, unless the CRD was never served.
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := s.conn.List(ctx, list, client.Limit(1)); err != nil && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return "", err
	}
	if len(list.Items) == 0 {
		return s.laterRole(ctx, crd)
	}
	list.Items[0].SetGroupVersionKind(kind)
	return describe(&list.Items[0]) + " is someone else's", nil
}

// laterRole names a role of someone else's that came after a CRD and grants its group. That is all that
// an operator shows whose installer found the CRD there, and left it alone.
func (s *sweeper) laterRole(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (string, error) {
	var roles rbacv1.RoleList
	var clusterRoles rbacv1.ClusterRoleList
	for _, list := range []client.ObjectList{&roles, &clusterRoles} {
		if err := s.conn.List(ctx, list); err != nil {
			return "", err
		}
	}
	for _, r := range clusterRoles.Items {
		roles.Items = append(roles.Items, rbacv1.Role{ObjectMeta: r.ObjectMeta, Rules: r.Rules})
	}
	for _, r := range roles.Items {
		if r.Labels[kube.LabelRun] == "" && !r.CreationTimestamp.Before(&crd.CreationTimestamp) &&
			slices.ContainsFunc(r.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, crd.Spec.Group) }) {
			return fmt.Sprintf("the role %s, which came later, grants %s", strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"), crd.Spec.Group), nil
		}
	}
	return "", nil
}
