package tryout

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

// podOf returns an empty pod for one that has gone meanwhile.
func (t *tryout) podOf(m sdk.Member) *corev1.Pod {
	pods := t.databasePods()
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == m.Pod }); i >= 0 {
		return pods[i]
	}
	return &corev1.Pod{}
}

func hintPods(pods []*corev1.Pod) string {
	if len(pods) == 0 {
		return "there are no pods"
	}
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return fmt.Sprintf("the pods are %s\n%s has the labels %s\n%s", strings.Join(names, ", "), names[0], labels.Set(pods[0].Labels), hintContainers(pods[0]))
}

func hintContainers(pod *corev1.Pod) string {
	var containers []string
	for _, c := range pod.Spec.Containers {
		text := c.Name
		for _, p := range c.Ports {
			text += fmt.Sprintf(" (port %d)", p.ContainerPort)
		}
		containers = append(containers, text)
	}
	return fmt.Sprintf("%s has the containers %s", pod.Name, strings.Join(containers, ", "))
}

func (t *tryout) hintHost(m *member) string {
	hint := fmt.Sprintf("the certificate of %s has the names %s", m.Pod, strings.Join(m.chain[0].DNSNames, ", "))
	if m.hello.Me != "" {
		hint = fmt.Sprintf("the replica set knows %s as %s\n%s", m.Pod, m.hello.Me, hint)
	}
	return strings.ReplaceAll(hint, t.Namespace(), "{{ .Namespace }}")
}

func (t *tryout) hintServices(ctx context.Context) string {
	var services corev1.ServiceList
	if err := t.Sandbox.Conn.List(ctx, &services, client.InNamespace(t.Namespace())); err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprintf("the namespace has %d Services", len(services.Items))}
	for _, s := range services.Items {
		for _, p := range s.Spec.Ports {
			lines = append(lines, fmt.Sprintf("%s has the port %d, and selects %s", s.Name, p.Port, labels.Set(s.Spec.Selector)))
		}
	}
	return strings.Join(lines, "\n")
}

// hintSecrets names keys, and never a value.
func (t *tryout) hintSecrets(ctx context.Context) string {
	var secrets corev1.SecretList
	if err := t.Sandbox.Conn.List(ctx, &secrets, client.InNamespace(t.Namespace())); err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprintf("the namespace has %d Secrets", len(secrets.Items))}
	for _, s := range secrets.Items {
		lines = append(lines, fmt.Sprintf("%s: %s", s.Name, strings.Join(slices.Sorted(maps.Keys(s.Data)), ", ")))
	}
	return strings.Join(lines, "\n")
}

func (t *tryout) hintCA(ctx context.Context, chain []*x509.Certificate) string {
	var secrets corev1.SecretList
	var configs corev1.ConfigMapList
	for _, list := range []client.ObjectList{&secrets, &configs} {
		if err := t.Sandbox.Conn.List(ctx, list, client.InNamespace(t.Namespace())); err != nil {
			return err.Error()
		}
	}
	var places []string
	consider := func(kind, name, key string, value []byte) {
		// The member's own certificate would do only until it is renewed.
		if held, _ := cert.ParseCertsPEM(value); vouches(value, chain) == nil && slices.ContainsFunc(held, func(c *x509.Certificate) bool { return c.IsCA }) {
			places = append(places, fmt.Sprintf("{%s: %s, key: %s}", kind, name, key))
		}
	}
	for _, s := range secrets.Items {
		for key, value := range s.Data {
			consider("secret", s.Name, key, value)
		}
	}
	for _, c := range configs.Items {
		for key, value := range c.Data {
			consider("configMap", c.Name, key, []byte(value))
		}
	}
	if len(places) == 0 {
		return fmt.Sprintf("no Secret or ConfigMap of the namespace holds the issuer, %s", chain[0].Issuer)
	}
	slices.Sort(places)
	return "the issuer is in " + strings.Join(places, ", ")
}

func hintStatus(objects map[string]*unstructured.Unstructured) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if o := objects[name]; o == nil {
			lines = append(lines, name+" is null")
		} else {
			status, _ := json.Marshal(o.Object["status"]) // it came as JSON
			lines = append(lines, fmt.Sprintf("%s.metadata.generation is %d, and %s.status is %.2000s", name, o.GetGeneration(), name, status))
		}
	}
	return strings.Join(lines, "\n")
}
