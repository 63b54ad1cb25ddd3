package subject

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/scenarios/sdk"
)

// reachable says whether the profile gives any of the fields that lead into the database. A valid one then gives all.
func (d Database) reachable() bool {
	return d.Host != "" || d.Service != "" || d.ReplicaSet != "" || d.Name != "" || d.CA != Key{} || d.Application != Account{} || d.Admin != Account{} ||
		d.Metrics != nil || d.ClientCertificate != nil || d.BindingSecret != ""
}

// NoData returns why the harness cannot read or write the databases' data, wrapping errors.ErrUnsupported, or nil.
func (p Profile) NoData() error {
	switch {
	case p.StandIns:
		return fmt.Errorf("%w: the pods are stand-ins, which hold no data", errors.ErrUnsupported)
	case !p.Database.reachable():
		return fmt.Errorf("%w: the profile does not say how to reach %s", errors.ErrUnsupported, engineTitles[p.EngineName()])
	}
	return nil
}

// DeletesVolumes says whether Values.DeleteVolumes makes any difference to the database's resource.
func (s *Subject) DeletesVolumes() bool {
	return s.resourceWith(Values{DeleteVolumes: true}) != s.resourceWith(Values{})
}

// DeletesBackups says the same of Values.DeleteBackups.
func (s *Subject) DeletesBackups() bool {
	store := Store{Name: "store"}
	return s.resourceWith(Values{Store: store, DeleteBackups: true}) != s.resourceWith(Values{Store: store})
}

// OnlyForStore says that the operation store names a role's image, and that nothing else does which could run without a store.
func (s *Subject) OnlyForStore(role string) bool {
	rest, markers := s.Profile, map[string]string{}
	rest.Images, rest.Operations = nil, maps.Clone(s.Operations)
	maps.DeleteFunc(rest.Operations, func(name string, _ Operation) bool { return IsBuiltin(name) && Builtin(name).NeedsStore })
	for role := range s.Sources() {
		markers[role] = ".Images." + role
	}
	// Whatever cannot be encoded names no image.
	store, _ := json.Marshal(s.Operations[sdk.OpStore])
	others, _ := json.Marshal([]any{rest, s.Pinned(markers)})
	named := func(text []byte) bool {
		return bytes.Contains(text, []byte(".Images."+role)) || bytes.Contains(text, []byte(`"`+role+`"`)) || bytes.Contains(text, []byte(`\"`+role+`\"`))
	}
	return role != RoleOperator && role != RoleDatabase && named(store) && !named(others)
}

// DatabaseGroup returns the API group of the database's resource.
func (s *Subject) DatabaseGroup() string {
	objects, _ := ParseManifests([]byte(s.resourceWith(Values{})))
	if len(objects) == 0 {
		return ""
	}
	return objects[0].GroupVersionKind().Group
}

// resourceWith drops the error, since the template was tried when the profile was loaded.
func (s *Subject) resourceWith(v Values) string {
	v.Namespace, v.Images, v.Name, v.Members = "namespace", s.Images, "db", 3
	text, _ := s.Render(s.Database.Resource, v)
	return text
}

// SideBySide says whether several instances of the operator can run in one cluster.
func (in Install) SideBySide() bool { return in.Namespaced && in.Namespace == "" && !in.converts }

// TrialsSideBySide says the same of instances that each run behind an API proxy.
func (in Install) TrialsSideBySide() bool {
	return (in.Namespaced || in.ParallelTrials) && in.Namespace == "" && !in.converts
}

// CRDs returns the definitions among the manifests.
func (s *Subject) CRDs() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(s.Manifests), func(o *unstructured.Unstructured) bool { return o.GetKind() != "CustomResourceDefinition" })
}

// DefinedKinds returns the kinds that they define.
func (s *Subject) DefinedKinds() (kinds []string) {
	for _, crd := range s.CRDs() {
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		kinds = append(kinds, kind)
	}
	return kinds
}

// Operation returns one of the profile's operations, or an error that wraps errors.ErrUnsupported.
func (p Profile) Operation(name string) (Operation, error) {
	o, ok := p.Operations[name]
	if !ok {
		return o, fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, name)
	}
	return o, nil
}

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
