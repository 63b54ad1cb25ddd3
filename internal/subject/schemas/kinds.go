// Package schemas holds objects and CEL expressions against the schemas of custom and built-in kinds.
// Its messages show no value, since one may be a secret.
package schemas

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/assay/assay/internal/host/strictyaml"
)

// mostEdits is how far a name may be from a known one to be taken for a misspelling of it.
const mostEdits = 2

// Kind is a type of object with its schema.
type Kind struct {
	name string
	// schema is made on first use, since a definition may have megabytes of it.
	schema func() *structural.Structural
}

// Kinds are those that a cluster serves.
type Kinds map[schema.GroupVersionKind]*Kind

// Among returns the built-in kinds, and those that the definitions among manifests serve.
func Among(manifests []*unstructured.Unstructured) Kinds {
	kinds := Kinds{}
	for gvk, t := range scheme.Scheme.AllKnownTypes() {
		if _, stored := t.FieldByName("ObjectMeta"); stored && gvk.Version != runtime.APIVersionInternal {
			kinds[gvk] = &Kind{gvk.Kind, sync.OnceValue(func() *structural.Structural { return ofType(t, nil) })}
		}
	}
	for _, o := range manifests {
		if o.GroupVersionKind() == crdv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
			kinds.define(o.Object)
		}
	}
	return kinds
}

func (k Kinds) define(crd map[string]any) {
	group, _, _ := unstructured.NestedString(crd, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd, "spec", "names", "kind")
	list, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
	versions, _ := list.([]any)
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if name, _ := fields["name"].(string); fields["served"] != false {
			k[schema.GroupVersionKind{Group: group, Version: name, Kind: kind}] = &Kind{kind, sync.OnceValue(func() *structural.Structural {
				root := ofVersion(fields)
				root.XEmbeddedResource = true
				complete(root)
				return root
			})}
		}
	}
}

// ofVersion returns the schema of a definition's version, or one that allows everything if it has none that can be read.
func ofVersion(fields map[string]any) *structural.Structural {
	var version crdv1.CustomResourceDefinitionVersion
	var neutral apiextensions.JSONSchemaProps
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &version) != nil || version.Schema == nil || version.Schema.OpenAPIV3Schema == nil ||
		crdv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &neutral, nil) != nil {
		return anything()
	}
	s, err := structural.NewStructural(&neutral)
	if err != nil {
		return anything()
	}
	return s
}

// Find returns a kind. For one that is not served it returns why, and the kind that was surely meant, if any,
// so that a slip in the name does not hide those in the fields.
func (k Kinds) Find(gvk schema.GroupVersionKind) (*Kind, error) {
	if kind := k[gvk]; kind != nil {
		return kind, nil
	}
	known := slices.SortedFunc(maps.Keys(k), func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	var inGroup, apiVersions []string
	for _, other := range known {
		if other.Group == gvk.Group {
			inGroup = append(inGroup, other.Kind)
		}
		if other.Kind == gvk.Kind {
			apiVersions = append(apiVersions, other.GroupVersion().String())
		}
	}
	apiVersion := gvk.GroupVersion().String()
	nearest := strictyaml.Nearest(gvk.Kind, inGroup)
	switch {
	case nearest == gvk.Kind, len(apiVersions) > 0 && !alike(gvk.Kind, nearest):
		meant := strictyaml.Nearest(apiVersion, apiVersions)
		err := fmt.Errorf("%q is not served in the apiVersion %q; did you mean %q?", gvk.Kind, apiVersion, meant)
		if meantKind := schema.FromAPIVersionAndKind(meant, gvk.Kind); alike(meantKind.Group, gvk.Group) {
			return k[meantKind], err
		}
		return nil, err
	case nearest != "":
		err := fmt.Errorf("unknown kind %q in %q; did you mean %q?", gvk.Kind, apiVersion, nearest)
		if alike(gvk.Kind, nearest) {
			return k[gvk.GroupVersion().WithKind(nearest)], err
		}
		return nil, err
	}
	return nil, fmt.Errorf("neither Kubernetes nor the manifests define the kind %q in %q, so its fields are not checked", gvk.Kind, apiVersion)
}

func alike(a, b string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(fmt.Sprintf("%.300s", a)), strings.ToLower(b)) <= mostEdits
}
