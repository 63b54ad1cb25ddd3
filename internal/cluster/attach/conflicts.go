package attach

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

// installed is what tells whether another operator would act in a namespace that does not exist yet.
// Only a ClusterRoleBinding reaches there.
type installed struct {
	roles      rbacv1.ClusterRoleList
	bindings   rbacv1.ClusterRoleBindingList
	mutating   admissionv1.MutatingWebhookConfigurationList
	validating admissionv1.ValidatingWebhookConfigurationList
}

// conflicts names the operators that would act on the run's databases, and the databases on which the
// run's operator would act. ours says which namespaces are the run's.
func conflicts(ctx context.Context, conn *kube.Conn, op *operator, ours func(namespace string) bool) ([]string, error) {
	var in installed
	for _, list := range []client.ObjectList{&in.roles, &in.bindings, &in.mutating, &in.validating} {
		if err := conn.List(ctx, list); err != nil {
			return nil, err
		}
	}
	found := in.webhooks(op, ours)
	for _, s := range in.suspects(op) {
		if ours(s.namespace) {
			continue
		}
		var pods corev1.PodList
		if err := conn.List(ctx, &pods, client.InNamespace(s.namespace)); err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			if s.runs(&pod) && !ours(pod.Namespace) && !op.confined(&pod) {
				found = append(found, fmt.Sprintf("the pod %s/%s may watch and write %s in every namespace (ClusterRoleBinding %s), and nothing shows that it is confined",
					pod.Namespace, pod.Name, op.group, s.binding))
			}
		}
	}
	if op.Install.Namespaced {
		return found, nil
	}
	objects, err := kube.ListKinds(ctx, conn, op.kinds)
	for _, o := range objects {
		if !ours(o.Namespace) && (o.Namespace != "" || o.Labels[kube.LabelRun] == "") {
			found = append(found, "the profile cannot confine its operator, which would act on "+describe(o))
		}
	}
	return found, err
}

// suspect is a service account, or all of a namespace or of the cluster where those are empty.
type suspect struct{ namespace, account, binding string }

func (s suspect) runs(pod *corev1.Pod) bool {
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return !ended && (s.account == "" || s.account == pod.Spec.ServiceAccountName)
}

// suspects returns the accounts that were given an operator's rights over the subject's kinds by name.
// A wildcard or an aggregated role says nothing of intent, since backup and GitOps tools have those
// too. Their holders are left to the decoy.
func (in *installed) suspects(op *operator) []suspect {
	var found []suspect
	type grant struct {
		rules   []rbacv1.PolicyRule
		binding string
	}
	grants := map[suspect]*grant{}
	for _, b := range in.bindings.Items {
		i := slices.IndexFunc(in.roles.Items, func(r rbacv1.ClusterRole) bool { return r.Name == b.RoleRef.Name })
		if i < 0 || in.roles.Items[i].AggregationRule != nil {
			continue
		}
		for _, subject := range b.Subjects {
			namespace, account, ok := kube.Accounts(subject)
			s := suspect{namespace: namespace, account: account}
			if !ok {
				continue
			}
			if grants[s] == nil {
				grants[s], found = &grant{}, append(found, s)
			}
			rules := in.roles.Items[i].Rules
			grants[s].rules = append(grants[s].rules, rules...)
			if slices.ContainsFunc(rules, op.namedIn) {
				grants[s].binding = b.Name
			}
		}
	}
	found = slices.DeleteFunc(found, func(s suspect) bool { return grants[s].binding == "" || !op.operableWith(grants[s].rules) })
	for i, s := range found {
		found[i].binding = grants[s].binding
	}
	return found
}

func (op *operator) namedIn(rule rbacv1.PolicyRule) bool {
	return slices.Contains(rule.APIGroups, op.group) && op.among(rule.Resources)
}

// among says whether a rule's resources include one of the subject's, or a subresource of one.
func (op *operator) among(resources []string) bool {
	return len(op.resources) > 0 && slices.ContainsFunc(resources, func(r string) bool {
		base, _, _ := strings.Cut(r, "/")
		return base == "*" || slices.Contains(op.resources, base)
	})
}

// operableWith needs the right to see the subject's kinds, and to write them or to make a database's pods.
func (op *operator) operableWith(rules []rbacv1.PolicyRule) bool {
	var sees, acts bool
	for _, r := range rules {
		if len(r.ResourceNames) > 0 {
			continue
		}
		ours := anyOf(r.APIGroups, op.group) && op.among(r.Resources)
		sees = sees || ours && anyOf(r.Verbs, "watch", "list")
		acts = acts || ours && anyOf(r.Verbs, "update", "patch") ||
			anyOf(r.APIGroups, "", "apps") && anyOf(r.Resources, "pods", "statefulsets", "deployments") && anyOf(r.Verbs, "create")
	}
	return sees && acts
}

func anyOf(granted []string, wanted ...string) bool {
	return slices.ContainsFunc(granted, func(g string) bool { return g == "*" || slices.Contains(wanted, g) })
}

// usualVariable is what confines most operators.
const usualVariable = "WATCH_NAMESPACE"

var (
	namespaceTemplate = regexp.MustCompile(`^(.*)\{\{-? *\.Namespace *-?\}\}$`)
	annotationField   = regexp.MustCompile(`^metadata\.annotations\['(.+)'\]$`)
)

// confined says whether a pod is told to keep to other, named namespaces, in the way in which the profile
// tells the subject, or else in the usual one.
func (op *operator) confined(pod *corev1.Pod) bool {
	var variables, flags []string
	if op.Install.Namespaced {
		for name, t := range op.Install.Env {
			if m := namespaceTemplate.FindStringSubmatch(string(t)); m != nil && m[1] == "" {
				variables = append(variables, name)
			}
		}
		for _, t := range op.Install.Args {
			if m := namespaceTemplate.FindStringSubmatch(string(t)); m != nil && m[1] != "" {
				flags = append(flags, m[1])
			}
		}
	}
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		var values []string
		for _, name := range variables {
			values = append(values, variable(pod, c, name))
		}
		for _, flag := range flags {
			values = append(values, argument(c, flag))
		}
		if len(values) == 0 || slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == usualVariable }) {
			values = append(values, variable(pod, c, usualVariable))
		}
		return !slices.ContainsFunc(strings.Split(strings.Join(values, ","), ","), func(namespace string) bool {
			namespace = strings.TrimSpace(namespace)
			return len(validation.IsDNS1123Label(namespace)) > 0 || namespace == op.knownNamespace()
		})
	})
}

// variable is empty when the pod alone does not tell the value.
func variable(pod *corev1.Pod, c corev1.Container, name string) string {
	for _, e := range slices.Backward(c.Env) {
		if e.Name != name {
			continue
		}
		path := valueOf(valueOf(e.ValueFrom).FieldRef).FieldPath
		if m := annotationField.FindStringSubmatch(path); m != nil {
			return pod.Annotations[m[1]]
		}
		if path == "metadata.namespace" {
			return pod.Namespace
		}
		return e.Value
	}
	return ""
}

func argument(c corev1.Container, prefix string) string {
	for _, arg := range slices.Backward(slices.Concat(c.Command, c.Args)) {
		if value, ok := strings.CutPrefix(arg, prefix); ok {
			return value
		}
	}
	return ""
}

// webhooks names those that are meant for the subject's kinds, and would be called in a new namespace.
func (in *installed) webhooks(op *operator, ours func(string) bool) (found []string) {
	judge := func(owner string, to admissionv1.WebhookClientConfig, rules []admissionv1.RuleWithOperations, namespaces *metav1.LabelSelector) {
		if !ours(valueOf(to.Service).Namespace) && reachesNew(namespaces, op.knownNamespace()) && slices.ContainsFunc(rules, func(r admissionv1.RuleWithOperations) bool {
			return slices.Contains(r.APIGroups, op.group) && op.among(r.Resources)
		}) {
			found = append(found, fmt.Sprintf("%s would be called for the run's objects of %s", owner, op.group))
		}
	}
	for _, c := range in.mutating.Items {
		for _, w := range c.Webhooks {
			judge("the MutatingWebhookConfiguration "+c.Name, w.ClientConfig, w.Rules, w.NamespaceSelector)
		}
	}
	for _, c := range in.validating.Items {
		for _, w := range c.Webhooks {
			judge("the ValidatingWebhookConfiguration "+c.Name, w.ClientConfig, w.Rules, w.NamespaceSelector)
		}
	}
	return slices.Compact(found)
}

// reachesNew says whether a selector may match a namespace of this run, whose name may be known.
func reachesNew(selector *metav1.LabelSelector, known string) bool {
	s := valueOf(selector)
	requirements := slices.Clone(s.MatchExpressions)
	for key, value := range s.MatchLabels {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	return !slices.ContainsFunc(requirements, func(r metav1.LabelSelectorRequirement) bool {
		present := r.Key == corev1.LabelMetadataName || r.Key == kube.LabelRun
		switch {
		case r.Key == labelPodSecurity: // the profile chooses it
			return false
		case r.Operator == metav1.LabelSelectorOpExists:
			return !present
		case r.Operator == metav1.LabelSelectorOpDoesNotExist:
			return present
		case r.Key == corev1.LabelMetadataName && slices.Contains(r.Values, known):
			return r.Operator == metav1.LabelSelectorOpNotIn
		}
		return r.Operator == metav1.LabelSelectorOpIn
	})
}
