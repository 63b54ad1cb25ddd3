package attach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/subject"
)

// need is a verb on a resource, written as kubectl does, in every namespace: the run's have no names yet.
type need struct{ verb, resource string }

const (
	reading = "get list watch"
	writing = reading + " create patch delete"
)

func needs(mapper meta.RESTMapper, op *operator, suite int, makesCRDs bool, faultResources []string) []need {
	var all []need
	add := func(verbs string, resources ...string) {
		for _, resource := range resources {
			for verb := range strings.FieldsSeq(verbs) {
				if n := (need{verb, resource}); !slices.Contains(all, n) {
					all = append(all, n)
				}
			}
		}
	}
	const admission, rbac, crds = ".admissionregistration.k8s.io", ".rbac.authorization.k8s.io", "customresourcedefinitions.apiextensions.k8s.io"
	add(writing, "namespaces", "pods", "persistentvolumeclaims", "secrets", "configmaps", "services", "deployments.apps",
		"networkpolicies.networking.k8s.io", "leases.coordination.k8s.io",
		"validatingadmissionpolicies"+admission, "validatingadmissionpolicybindings"+admission)
	add(reading, "nodes", "events", "persistentvolumes", "serviceaccounts", "statefulsets.apps", crds)
	add("list", "storageclasses.storage.k8s.io", "roles"+rbac, "clusterroles"+rbac, "clusterrolebindings"+rbac,
		"mutatingwebhookconfigurations"+admission, "validatingwebhookconfigurations"+admission)
	add("get", "pods/log")
	add("update", "deployments.apps", "leases.coordination.k8s.io")
	add("create", "pods/exec")
	add("create patch delete", "serviceaccounts", "resourcequotas", "roles"+rbac, "rolebindings"+rbac)
	add("create", "serviceaccounts/token")
	add("deletecollection", "persistentvolumeclaims", "secrets")
	add("get create patch delete", faultResources...)
	if makesCRDs {
		add(writing, crds)
	}
	if op.StandIns {
		add(writing, "mutatingwebhookconfigurations"+admission)
	}
	for _, resource := range op.resources {
		add(writing, resource+"."+op.group)
	}
	for _, o := range slices.Concat(op.Manifests, op.PreviousRelease().Manifests) {
		// A kind that is not served yet is one of the subject's own.
		mapping, err := mapper.RESTMapping(o.GroupVersionKind().GroupKind())
		if err != nil || o.GroupVersionKind() == crdKind || subject.IsCertManager(o) {
			continue
		}
		add("list create patch delete", mapping.Resource.GroupResource().String())
		if kind := o.GetKind(); kind == "Role" || kind == "ClusterRole" {
			add("escalate bind", mapping.Resource.GroupResource().String())
		}
	}
	if suite > 1 {
		add("list watch", "*.*") // the rules look at objects of every kind
		// An isolation keeps its pod from being ready.
		add("create patch delete", "mutatingwebhookconfigurations"+admission)
		add("patch", "pods/status")
	}
	return all
}

func readPermissions(ctx context.Context, conn *kube.Conn, all []need) evidence.Reading {
	allowed := make([]bool, len(all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, n := range all {
		group.Go(func() error {
			name, subresource, _ := strings.Cut(n.resource, "/")
			resource := schema.ParseGroupResource(name)
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: n.verb, Group: resource.Group, Resource: resource.Resource, Subresource: subresource},
			}}
			err := conn.Create(ctx, review)
			allowed[i] = review.Status.Allowed
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		err = denials(all, allowed)
	}
	return preflight.Reading("permissions", "the rights to install the subject, and to watch and disturb its pods", fmt.Sprintf("all %d are granted", len(all)), err)
}

// denials names every one, so that a single change to the role is enough.
func denials(all []need, allowed []bool) error {
	var resources []string
	verbs := map[string][]string{}
	for i, n := range all {
		if allowed[i] {
			continue
		}
		if verbs[n.resource] == nil {
			resources = append(resources, n.resource)
		}
		verbs[n.resource] = append(verbs[n.resource], n.verb)
	}
	var lines []string
	for i, resource := range resources {
		same := func(other string) bool { return slices.Equal(verbs[other], verbs[resource]) }
		if !slices.ContainsFunc(resources[:i], same) {
			alike := slices.DeleteFunc(slices.Clone(resources), func(other string) bool { return !same(other) })
			lines = append(lines, strings.Join(verbs[resource], ", ")+": "+strings.Join(alike, " "))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("the user may not\n    %s", strings.Join(lines, "\n    "))
}
