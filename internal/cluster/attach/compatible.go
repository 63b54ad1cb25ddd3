package attach

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// differences says why a run under their CRD would not show how the operator does under its own.
// Theirs may have more versions, more optional fields and other descriptions.
func differences(ours, theirs *apiextensionsv1.CustomResourceDefinition) []string {
	var found []string
	if theirs.DeletionTimestamp != nil {
		found = append(found, "it is being deleted")
	}
	if a, b := ours.Spec, theirs.Spec; a.Scope != b.Scope || a.Names.Kind != b.Names.Kind {
		found = append(found, fmt.Sprintf("it defines a %s %s, not a %s %s", b.Scope, b.Names.Kind, a.Scope, a.Names.Kind))
	}
	if converts(theirs) {
		found = append(found, "its conversion webhook, which is another operator's, would get the run's objects")
	} else if converts(ours) {
		found = append(found, "it lacks the subject's conversion webhook")
	}
	return append(found, versionDifferences(ours, theirs)...)
}

func converts(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return valueOf(crd.Spec.Conversion).Strategy == apiextensionsv1.WebhookConverter
}

func versionDifferences(ours, theirs *apiextensionsv1.CustomResourceDefinition) (found []string) {
	for _, want := range ours.Spec.Versions {
		if !want.Served && !want.Storage {
			continue
		}
		i := slices.IndexFunc(theirs.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == want.Name })
		if i < 0 || want.Served && !theirs.Spec.Versions[i].Served {
			found = append(found, "it does not serve "+want.Name)
			continue
		}
		have := theirs.Spec.Versions[i]
		// What the stored version's schema lacks is dropped from every object.
		if want.Storage && !have.Storage {
			found = append(found, "it does not store "+want.Name)
		}
		if !reflect.DeepEqual(valueOf(want.Subresources), valueOf(have.Subresources)) {
			found = append(found, want.Name+" has other subresources")
		}
		for _, field := range want.SelectableFields {
			if !slices.Contains(have.SelectableFields, field) {
				found = append(found, fmt.Sprintf("%s cannot select by %s", want.Name, field.JSONPath))
			}
		}
		found = append(found, schemaDifferences(want.Name, valueOf(valueOf(want.Schema).OpenAPIV3Schema), valueOf(valueOf(have.Schema).OpenAPIV3Schema))...)
	}
	return found
}

func schemaDifferences(path string, ours, theirs apiextensionsv1.JSONSchemaProps) (found []string) {
	want, have := ownRules(ours), ownRules(theirs)
	keywords := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(have))
	slices.Sort(keywords)
	for _, keyword := range slices.Compact(keywords) {
		if !bytes.Equal(want[keyword], have[keyword]) {
			found = append(found, fmt.Sprintf("%s has %s %.80s, not %.80s", path, keyword, cmp.Or(string(have[keyword]), "unset"), cmp.Or(string(want[keyword]), "unset")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ours.Properties)) {
		if field, ok := theirs.Properties[name]; ok {
			found = append(found, schemaDifferences(path+"."+name, ours.Properties[name], field)...)
		} else {
			found = append(found, fmt.Sprintf("it lacks %s.%s", path, name))
		}
	}
	if a, b := valueOf(ours.Items).Schema, valueOf(theirs.Items).Schema; a != nil || b != nil {
		found = append(found, schemaDifferences(path+"[]", valueOf(a), valueOf(b))...)
	}
	if a, b := valueOf(ours.AdditionalProperties).Schema, valueOf(theirs.AdditionalProperties).Schema; a != nil || b != nil {
		found = append(found, schemaDifferences(path+".*", valueOf(a), valueOf(b))...)
	}
	return found
}

// ownRules returns a schema's keywords, but for its children and its documentation.
func ownRules(s apiextensionsv1.JSONSchemaProps) map[string]json.RawMessage {
	s.Properties, s.Items, s.Description, s.Title, s.Example, s.ExternalDocs = nil, nil, "", "", nil, nil
	if valueOf(s.AdditionalProperties).Schema != nil {
		s.AdditionalProperties = nil
	}
	s.Required = slices.Sorted(slices.Values(s.Required))
	var rules map[string]json.RawMessage
	text, _ := json.Marshal(s) // it was read from JSON
	_ = json.Unmarshal(text, &rules)
	return rules
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
