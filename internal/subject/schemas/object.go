package schemas

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// Check returns all that is wrong with an object of this kind. Only a whole one must have the required fields.
func (k *Kind) Check(o *unstructured.Unstructured, whole bool) []string {
	var faults []string
	content := o.DeepCopy().Object
	for _, path := range pruning.PruneWithOptions(content, k.schema(), false, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		faults = append(faults, fmt.Sprintf("%s has no field %q%s", k.name, path, suggestAt(k.schema(), path)))
	}
	dropNulls(content)
	rules := k.schema().ToKubeOpenAPI()
	relax(rules, whole)
	for _, err := range validate.NewSchemaValidator(rules, nil, "", strfmt.Default).Validate(content).Errors {
		if fault := new(openapierrors.Validation); errors.As(err, &fault) {
			faults = append(faults, fmt.Sprintf("%q of %s %s", strings.TrimPrefix(fault.Name, "."), k.name, demand(fault)))
		}
	}
	slices.Sort(faults)
	return faults
}

var pathStep = regexp.MustCompile(`\[\d+\]|[^.\[]+`)

// suggestAt is suggestField for a path that pruning gives.
func suggestAt(s *structural.Structural, path string) string {
	for _, step := range pathStep.FindAllString(path, -1) {
		next, allowed := field(s, step)
		switch {
		case s != nil && s.Type == array:
			s = s.Items
		case allowed:
			s = next
		default:
			return suggestField(s, step)
		}
	}
	return ""
}

// dropNulls does as the apiserver does before it validates. In a patch, a null removes its field.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, v any) bool { return v == nil })
		for _, v := range value {
			dropNulls(v)
		}
	case []any:
		for _, v := range value {
			dropNulls(v)
		}
	}
}

// relax leaves the part of a schema that can be judged without a server, which would first fill in defaults.
func relax(s *spec.Schema, whole bool) {
	s.AllOf, s.AnyOf, s.OneOf, s.Not, s.MinProperties, s.Format = nil, nil, nil, nil, nil, ""
	s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool {
		return !whole || s.Properties[name].Default != nil || s.Properties[name].Nullable
	})
	if either, _ := s.Extensions.GetBool("x-kubernetes-int-or-string"); either {
		s.Type = spec.StringOrArray{integer, text}
	}
	for name, property := range s.Properties {
		relax(&property, whole)
		s.Properties[name] = property
	}
	if s.Items != nil {
		relax(s.Items.Schema, whole)
	}
	if s.AdditionalProperties != nil {
		relax(s.AdditionalProperties.Schema, whole)
	}
}

var wrongType = regexp.MustCompile(`must be of type ([a-z,]+): "([a-z]+)"$`)

// demand says what a schema wants of a field.
func demand(fault *openapierrors.Validation) string {
	_, said, _ := strings.Cut(fault.Error(), " in "+fault.In+" ")
	switch types := wrongType.FindStringSubmatch(said); {
	case fault.Code() == openapierrors.EnumFailCode:
		return "must be " + suggestValue(fault.Value, fault.Values)
	case types == nil:
		return said
	case types[1] == text && types[2] != object && types[2] != array:
		return fmt.Sprintf("must be text, not %s; put it in quotes", typeNames[types[2]])
	default:
		return fmt.Sprintf("must be %s, not %s", typeNames[types[1]], typeNames[types[2]])
	}
}
