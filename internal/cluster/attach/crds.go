package attach

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/run/preflight"
)

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

func toCRD(o *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, crd); err != nil {
		return nil, fmt.Errorf("%s: %w", describe(o), err)
	}
	return crd, nil
}

func getCRD(ctx context.Context, conn *kube.Conn, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(crdKind)
	if err := conn.Get(ctx, client.ObjectKey{Name: name}, o); err != nil {
		return nil, err
	}
	return toCRD(o)
}

// kindOf prefers the stored version, which can be read without a conversion.
func kindOf(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, v := range crd.Spec.Versions {
		if v.Served && (v.Storage || kind.Version == "") {
			kind.Version = v.Name
		}
	}
	return kind
}

// readCRDs also says whether the run will have to make any.
func readCRDs(ctx context.Context, conn *kube.Conn, op *operator) (r evidence.Reading, missing bool) {
	var problems []string
	absent := 0
	for _, ours := range op.crds {
		theirs, err := getCRD(ctx, conn, ours.Name)
		if apierrors.IsNotFound(err) {
			absent++
			continue
		}
		if err == nil {
			err = usable(ours, theirs)
		}
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	observed := fmt.Sprintf("%d are there and are used as they are; the run makes %d", len(op.crds)-absent, absent)
	return preflight.Reading("crds", "each of the subject's CRDs absent or compatible", observed, causes(problems)), absent > 0
}

func usable(ours, theirs *apiextensionsv1.CustomResourceDefinition) error {
	err := causes(differences(ours, theirs))
	if err == nil {
		return nil
	}
	if run := theirs.Labels[kube.LabelRun]; made(theirs) {
		return fmt.Errorf("the CRD %s, which the run %s made and 'assay clean' may remove, differs: %w", theirs.Name, run, err)
	}
	return fmt.Errorf("the cluster's CRD %s differs: %w", theirs.Name, err)
}

// ensureCRDs creates those that are missing. It never applies one, which would change one that is there.
func (c *Cluster) ensureCRDs(ctx context.Context) error {
	for _, o := range c.operator.Manifests {
		if o.GroupVersionKind() != crdKind {
			continue
		}
		_, err := getCRD(ctx, c.conn, o.GetName())
		if apierrors.IsNotFound(err) {
			o = o.DeepCopy()
			o.SetLabels(labels.Merge(o.GetLabels(), c.labels()))
			err = client.IgnoreAlreadyExists(c.conn.Create(ctx, o))
		}
		if err != nil {
			return fmt.Errorf("making %s: %w", describe(o), err)
		}
	}
	for _, ours := range c.operator.crds {
		var theirs *apiextensionsv1.CustomResourceDefinition
		if err := await(ctx, "the CRD "+ours.Name+" to be served", time.Minute, func(ctx context.Context) (err error) {
			theirs, err = served(ctx, c.conn, ours.Name)
			return err
		}); err != nil {
			return err
		}
		if theirs.Labels[kube.LabelRun] != c.RunID {
			if err := usable(ours, theirs); err != nil {
				return err
			}
		}
		if !c.SwapsCRDs || !slices.ContainsFunc(c.Subject.PreviousCRDs(), func(o *unstructured.Unstructured) bool { return o.GetName() == ours.Name }) {
			c.crds = append(c.crds, theirs.ObjectMeta)
		}
	}
	return nil
}

func served(ctx context.Context, conn *kube.Conn, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd, err := getCRD(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return nil, fmt.Errorf("its conditions are %v", crd.Status.Conditions)
	}
	kind := kindOf(crd)
	_, err = conn.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	return crd, err
}

// changedCRDs names those that are no longer what the run began with.
func (c *Cluster) changedCRDs(ctx context.Context) (changed []string, err error) {
	for _, was := range c.crds {
		now := &metav1.PartialObjectMetadata{}
		now.SetGroupVersionKind(crdKind)
		if err := c.conn.Get(ctx, client.ObjectKey{Name: was.Name}, now); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if now.UID == was.UID && now.Generation == was.Generation && now.DeletionTimestamp == nil {
			continue
		}
		// An operator may write its own CRD, such as for a conversion webhook. That is part of the subject.
		if was.Labels[kube.LabelRun] == c.RunID && now.UID == was.UID && now.DeletionTimestamp == nil {
			if same, err := c.sameSchemas(ctx, was.Name); err != nil {
				return nil, err
			} else if same {
				continue
			}
		}
		changed = append(changed, "the CRD "+was.Name+" was changed or deleted during the run")
	}
	return changed, nil
}

func (c *Cluster) sameSchemas(ctx context.Context, name string) (bool, error) {
	now, err := getCRD(ctx, c.conn, name)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(c.operator.crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == name })
	return len(versionDifferences(c.operator.crds[i], now)) == 0, nil
}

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
