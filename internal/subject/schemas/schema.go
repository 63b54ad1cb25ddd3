package schemas

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/host/strictyaml"
)

// The types of a schema.
const (
	object  = "object"
	array   = "array"
	text    = "string"
	integer = "integer"
	number  = "number"
	boolean = "boolean"
)

var typeNames = map[string]string{
	object: "a mapping", array: "a list", text: "text", integer: "a whole number", number: "a number", boolean: "true or false",
	integer + "," + text: "a whole number or text", "null": "empty",
}

func typed(name string) *structural.Structural {
	return &structural.Structural{Generic: structural.Generic{Type: name}}
}

func anything() *structural.Structural {
	return &structural.Structural{Extensions: structural.Extensions{XPreserveUnknownFields: true}}
}

// complete writes out what the apiserver takes for granted in a definition's schema.
func complete(s *structural.Structural) {
	for name, property := range s.Properties {
		complete(&property)
		s.Properties[name] = property
	}
	if s.Items != nil {
		s.Items.XPreserveUnknownFields = s.Items.XPreserveUnknownFields || s.XPreserveUnknownFields
		complete(s.Items)
	}
	if more := s.AdditionalProperties; more != nil && more.Structural != nil {
		complete(more.Structural)
	} else if more != nil {
		s.AdditionalProperties, s.XPreserveUnknownFields = nil, s.XPreserveUnknownFields || more.Bool
	}
	if s.XEmbeddedResource {
		s.XEmbeddedResource = false // or pruning would pass over the metadata
		if s.Properties == nil {
			s.Properties = map[string]structural.Structural{}
		}
		maps.Copy(s.Properties, ofType(reflect.TypeFor[metav1.PartialObjectMetadata](), nil).Properties)
	}
}

// ofType derives a schema from the Go type of a built-in kind. within are the types that hold it.
func ofType(t reflect.Type, within []reflect.Type) *structural.Structural {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) || slices.Contains(within, t) {
		return anything()
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return ofType(t.Elem(), within)
	case t.Kind() == reflect.Struct:
		return ofStruct(t, append(within, t))
	case t.Kind() == reflect.String, t == reflect.TypeFor[[]byte]():
		return typed(text)
	case t.Kind() == reflect.Bool:
		return typed(boolean)
	case zero.CanInt(), zero.CanUint():
		return typed(integer)
	case t.Kind() == reflect.Slice:
		s := typed(array)
		s.Items = ofType(t.Elem(), within)
		return s
	case t.Kind() == reflect.Map:
		s := typed(object)
		s.AdditionalProperties = &structural.StructuralOrBool{Structural: ofType(t.Elem(), within), Bool: true}
		return s
	}
	return anything()
}

func ofStruct(t reflect.Type, within []reflect.Type) *structural.Structural {
	s := typed(object)
	s.Properties = map[string]structural.Structural{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(s.Properties, ofType(field.Type, within).Properties)
		case name != "" && name != "-":
			s.Properties[name] = *ofType(field.Type, within)
		}
	}
	return s
}

// field returns the schema of an object's field, which is nil where nothing is known, and whether there can be one.
func field(s *structural.Structural, name string) (_ *structural.Structural, allowed bool) {
	if s == nil {
		return nil, true
	}
	if property, ok := s.Properties[name]; ok {
		return &property, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, true
	}
	return nil, s.XPreserveUnknownFields && (s.Type == object || s.Type == "")
}

// suggestField ends a message on a field that s does not have.
func suggestField(s *structural.Structural, name string) string {
	if s == nil || len(s.Properties) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", strictyaml.Nearest(name, slices.Sorted(maps.Keys(s.Properties))))
}

// suggestValue ends a message on a value that is not among those allowed.
func suggestValue(value any, allowed []any) string {
	var names []string
	for _, a := range allowed {
		names = append(names, fmt.Sprint(a))
	}
	if _, isText := value.(string); !isText {
		return fmt.Sprintf("one of %q", names)
	}
	return fmt.Sprintf("one of %q; did you mean %q?", names, strictyaml.Nearest(fmt.Sprint(value), names))
}
