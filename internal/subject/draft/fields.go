package draft

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// field is one that the sample sets, or that its CRD allows.
type field struct {
	at path
	// value is nil unless the sample sets it, and missing counts the keys that would have to be added for it.
	value   any
	missing int
	schema  apiextensions.JSONSchemaProps
}

// embedded matches the parts of Kubernetes's own types that CRDs repeat.
var embedded = regexp.MustCompile(`(?i)^(.*affinity|.*securityContext|.*probe|.*containers|volumes|env|tolerations|override|podTemplate|podTemplateSpec|template|metadata)$`)

// fields returns those of the spec that hold no others, with what the sample sets first, and then the nearest to the top.
func (s *sample) fields(mostMissing int) (all []field) {
	var walk func(at path, node any, missing int)
	walk = func(at path, node any, missing int) {
		known := s.schemaAt(at)
		children, isObject := node.(map[string]any)
		items, isList := node.([]any)
		switch {
		case missing > mostMissing || embedded.MatchString(at.last()) && missing > 0:
		case isList:
			for i, item := range items {
				walk(at.child(step(fmt.Sprintf("[%d]", i))), item, 0)
			}
		case isObject || len(known.Properties) > 0:
			keys := slices.AppendSeq(slices.Collect(maps.Keys(children)), maps.Keys(known.Properties))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				// A new object with a field that it requires, apart from this one, would be refused.
				if child, set := children[key]; set {
					walk(at.child(step(key)), child, 0)
				} else if isObject || !slices.ContainsFunc(known.Required, func(other string) bool { return other != key }) {
					walk(at.child(step(key)), nil, missing+1)
				}
			}
		case known.Type != "array":
			all = append(all, field{at, node, missing, known})
		}
	}
	walk(path{"spec"}, s.resource.Object["spec"], 0)
	slices.SortStableFunc(all, func(a, b field) int {
		return cmp.Or(cmp.Compare(a.missing, b.missing), cmp.Compare(a.at.depth(), b.at.depth()))
	})
	return all
}

func (f field) isInteger() bool {
	_, whole := f.value.(int64)
	return whole || f.schema.Type == "integer"
}

func (f field) isBoolean() bool {
	_, is := f.value.(bool)
	return is || f.schema.Type == "boolean"
}

func (f field) allows(word string) bool {
	return slices.ContainsFunc(f.schema.Enum, func(value apiextensions.JSON) bool { return strings.Trim(string(value.Raw), `"`) == word })
}
