package subject

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// IsCertManager says whether an object is one of cert-manager's, whose work the harness does itself.
func IsCertManager(o *unstructured.Unstructured) bool {
	return slices.Contains([]string{"cert-manager.io", "certmanager.k8s.io"}, o.GroupVersionKind().Group)
}

// Converts says whether an object is a definition with a conversion webhook.
func Converts(o *unstructured.Unstructured) bool {
	strategy, _, _ := unstructured.NestedString(o.Object, "spec", "conversion", "strategy")
	return o.GetKind() == "CustomResourceDefinition" && strategy == "Webhook"
}

// ServingSecrets names the Secrets that must hold a certificate for the manifests' Services.
func (s *Subject) ServingSecrets() []string {
	names := slices.Clone(s.Install.ServingSecrets)
	for _, o := range s.Manifests {
		if name, _, _ := unstructured.NestedString(o.Object, "spec", "secretName"); name != "" && IsCertManager(o) && o.GetKind() == "Certificate" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// noteConversions also drops the placeholder that stands for a CA to be injected, since Kubernetes
// does not serve a definition with a bundle that it cannot read.
func (s *Subject) noteConversions() {
	for _, o := range s.Manifests {
		if !Converts(o) {
			continue
		}
		s.Install.converts = true
		if len(s.ServingSecrets()) > 0 {
			unstructured.RemoveNestedField(o.Object, "spec", "conversion", "webhook", "clientConfig", "caBundle")
		}
	}
}
