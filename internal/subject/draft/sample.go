package draft

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/subject"
)

// sample is a custom resource, its definition, and the other objects of its file.
type sample struct {
	resource *unstructured.Unstructured
	version  apiextensions.CustomResourceDefinitionVersion
	// text is the file's, with its comments.
	text string
	// companions, such as Secrets, are created with it.
	companions, leftOut []*unstructured.Unstructured
}

// companionKinds are those that a database may need beside it, and that no other controller must serve.
var companionKinds = []string{"Secret", "ConfigMap", "ServiceAccount", "Role", "RoleBinding", "Service", "PersistentVolumeClaim", "NetworkPolicy"}

func readSample(o Options, manifests []*unstructured.Unstructured) (*sample, error) {
	data, err := strictyaml.ReadFile(o.Sample, strictyaml.MaxSize)
	if err != nil {
		return nil, err
	}
	objects, err := subject.ParseInstall(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Sample, err)
	}
	text, _ := strictyaml.ToUTF8(data) // it has been parsed
	crds := ofKind(manifests, "CustomResourceDefinition")
	if i := slices.IndexFunc(manifests, func(m *unstructured.Unstructured) bool { return definitionOf(m, crds) != nil }); i >= 0 {
		if slices.ContainsFunc(objects, func(s *unstructured.Unstructured) bool {
			return s.GroupVersionKind() == manifests[i].GroupVersionKind()
		}) {
			return nil, fmt.Errorf("the manifests hold the %s, which every scenario would then install; leave its file out", describe(manifests[i]))
		}
	}
	s := &sample{text: string(text)}
	if s.resource, err = chooseResource(o.Resource, objects, crds); err == nil {
		s.version, err = versionOf(s.resource, definitionOf(s.resource, crds))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Sample, err)
	}
	for _, other := range objects {
		switch {
		case other == s.resource:
		case slices.Contains(companionKinds, other.GetKind()):
			s.companions = append(s.companions, other)
		default:
			s.leftOut = append(s.leftOut, other)
		}
	}
	return s, nil
}

func definitionOf(o *unstructured.Unstructured, crds []*unstructured.Unstructured) *unstructured.Unstructured {
	for _, crd := range crds {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		if kind == o.GetKind() && group == o.GroupVersionKind().Group {
			return crd
		}
	}
	return nil
}

func chooseResource(named string, objects, crds []*unstructured.Unstructured) (*unstructured.Unstructured, error) {
	id := func(o *unstructured.Unstructured) string { return o.GetKind() + "/" + o.GetName() }
	custom := filter(objects, func(o *unstructured.Unstructured) bool { return definitionOf(o, crds) != nil })
	chosen := filter(custom, func(o *unstructured.Unstructured) bool {
		return named == "" || strings.EqualFold(named, o.GetKind()) || strings.EqualFold(named, id(o))
	})
	switch {
	case len(objects) == 0:
		return nil, errors.New("the sample holds no object")
	case len(custom) == 0:
		return nil, fmt.Errorf("no CRD in the manifests defines %s; add the file with the database's CRD",
			list(objects, func(o *unstructured.Unstructured) string { return o.GetKind() + " of " + o.GetAPIVersion() }))
	case len(chosen) == 0:
		return nil, fmt.Errorf("--resource %s: there is no such resource, only %s", named, list(custom, id))
	case len(chosen) > 1:
		return nil, fmt.Errorf("the database could be any of %s; name it with --resource", list(chosen, id))
	}
	return chosen[0], nil
}

func versionOf(resource, definition *unstructured.Unstructured) (version apiextensions.CustomResourceDefinitionVersion, err error) {
	var crd apiextensions.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, &crd); err != nil {
		return version, fmt.Errorf("the CRD %s: %w", definition.GetName(), err)
	}
	if crd.Spec.Scope == apiextensions.ClusterScoped {
		return version, fmt.Errorf("a %s is cluster-wide, and a scenario's databases must be in its namespace", resource.GetKind())
	}
	served := filter(crd.Spec.Versions, func(v apiextensions.CustomResourceDefinitionVersion) bool { return v.Served })
	for _, v := range served {
		if v.Name == resource.GroupVersionKind().Version {
			return v, nil
		}
	}
	return version, fmt.Errorf("the %s is %s, but its CRD serves only [%s]", describe(resource), resource.GetAPIVersion(),
		list(served, func(v apiextensions.CustomResourceDefinitionVersion) string { return v.Name }))
}

// schemaAt returns what the CRD says of a field, which is nothing if it does not know it.
func (s *sample) schemaAt(p path) (schema apiextensions.JSONSchemaProps) {
	if s.version.Schema != nil && s.version.Schema.OpenAPIV3Schema != nil {
		schema = *s.version.Schema.OpenAPIV3Schema
	}
	for _, step := range p {
		if _, isIndex := step.index(); isIndex && schema.Items != nil && schema.Items.Schema != nil {
			schema = *schema.Items.Schema
		} else {
			schema = schema.Properties[string(step)]
		}
	}
	return schema
}
