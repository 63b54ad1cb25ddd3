package attach

import (
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/assay/assay/internal/subject"
)

func dbOperator(install subject.Install) *operator {
	return &operator{Subject: &subject.Subject{Profile: subject.Profile{Install: install}}, group: "db.example", resources: []string{"dbs"}}
}

var fixed = subject.Install{ShareNamespace: true, Namespace: "fixed"}

func TestWhoIsSuspected(t *testing.T) {
	const (
		account = "{kind: ServiceAccount, namespace: ns, name: op}"
		sees    = "{apiGroups: [db.example], resources: [dbs], verbs: [watch]}"
		writes  = "{apiGroups: [db.example], resources: [dbs/status], verbs: [update]}"
		both    = "rules: [" + sees + ", " + writes + "]"
	)
	one := []suspect{{"ns", "op", "b"}}
	for name, c := range map[string]struct {
		role, subject string
		want          []suspect
	}{
		"an operator":           {both, account, one},
		"all of the group":      {"rules: [{apiGroups: [db.example], resources: ['*'], verbs: ['*']}]", account, one},
		"one without a status":  {"rules: [" + sees + ", {apiGroups: [apps], resources: [statefulsets], verbs: [create]}]", account, one},
		"by its user name":      {both, "{kind: User, name: 'system:serviceaccount:ns:op'}", one},
		"by its namespace":      {both, "{kind: Group, name: 'system:serviceaccounts:ns'}", []suspect{{"ns", "", "b"}}},
		"a monitor":             {"rules: [" + sees + "]", account, nil},
		"another kind":          {"rules: [{apiGroups: [db.example], resources: [queues], verbs: ['*']}]", account, nil},
		"an administrator":      {"rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]", account, nil},
		"the aggregated editor": {"aggregationRule: {}\n" + both, account, nil},
		"a person":              {both, "{kind: User, name: someone}", nil},
	} {
		in := installed{
			roles:    rbacv1.ClusterRoleList{Items: []rbacv1.ClusterRole{*parse[rbacv1.ClusterRole](t, "metadata: {name: r}\n"+c.role)}},
			bindings: *parse[rbacv1.ClusterRoleBindingList](t, "items: [{metadata: {name: b}, roleRef: {name: r}, subjects: ["+c.subject+"]}]"),
		}
		assert.ElementsMatch(t, c.want, in.suspects(dbOperator(subject.Install{})), name)
	}
}

func TestWhatShowsThatAPodIsConfined(t *testing.T) {
	usual := subject.Install{}
	byEnv := subject.Install{Namespaced: true, Env: map[string]subject.Template{"SCOPE": "{{ .Namespace }}", "IMAGE": "{{ .Images.operator }}"}}
	byFlag := subject.Install{Namespaced: true, Args: []subject.Template{"--only={{.Namespace}}"}}
	for _, c := range []struct {
		install   subject.Install
		container string
		want      bool
	}{
		{usual, "", false},
		{usual, "env: [{name: WATCH_NAMESPACE, value: 'a, b'}]", true},
		{usual, "env: [{name: WATCH_NAMESPACE, value: ''}]", false},
		{usual, "env: [{name: WATCH_NAMESPACE, value: '*'}]", false},
		{usual, "env: [{name: WATCH_NAMESPACE, value: $(OTHER)}]", false},
		{usual, "env: [{name: WATCH_NAMESPACE, value: a}, {name: WATCH_NAMESPACE}]", false},
		{usual, "env: [{name: WATCH_NAMESPACE, valueFrom: {configMapKeyRef: {key: k}}}]", false},
		{usual, "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]", true},
		{usual, `env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['some']"}}}]`, true},
		{usual, `env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['all']"}}}]`, false},
		{byEnv, "env: [{name: SCOPE, value: a}]", true},
		{byEnv, "env: [{name: WATCH_NAMESPACE, value: a}]", false},
		{byEnv, "env: [{name: SCOPE, value: a}, {name: WATCH_NAMESPACE}]", false},
		{byFlag, "args: [--only=a]", true},
		{byFlag, "args: [--only=]", false},
		{fixed, "env: [{name: WATCH_NAMESPACE, value: a}]", true},
		{fixed, "env: [{name: WATCH_NAMESPACE, value: 'a, fixed'}]", false},
	} {
		pod := parse[corev1.Pod](t, "metadata: {namespace: ns, annotations: {some: a, all: ''}}\nspec: {containers: [{"+c.container+"}]}")
		assert.Equal(t, c.want, dbOperator(c.install).confined(pod), c.container)
	}
}

func TestWhichWebhooksWouldAct(t *testing.T) {
	const rules = "rules: [{apiGroups: [db.example], resources: [dbs]}]"
	for webhook, acts := range map[string]bool{
		rules: true,
		rules + ", namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [a]}]}": true,
		rules + ", namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}":                              true,
		rules + ", namespaceSelector: {matchExpressions: [{key: assay.internal/run, operator: DoesNotExist}]}":                false,
		rules + ", namespaceSelector: {matchLabels: {team: a}}":                                                               false,
		rules + ", namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}":                                        false,
		rules + ", namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: fixed}}":                                    true,
		rules + ", clientConfig: {service: {namespace: ours}}":                                                                false,
		"rules: [{apiGroups: ['*'], resources: ['*']}]":                                                                       false,
	} {
		in := installed{validating: *parse[admissionv1.ValidatingWebhookConfigurationList](t, "items: [{webhooks: [{"+webhook+"}]}]")}
		found := in.webhooks(dbOperator(fixed), func(namespace string) bool { return namespace == "ours" })
		assert.Equal(t, acts, len(found) > 0, webhook)
	}
}
