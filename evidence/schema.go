package evidence

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

//go:generate go test -run TestSchemasAreCurrent . -update

// The schemas are derived from the types, published under schema/, and applied to all that is read.
var (
	runSchema      = schemaOf[Run]("Assay run (run.json)")
	scenarioSchema = schemaOf[Scenario]("Assay scenario evidence (<scenario>.evidence.json)")
	recordSchema   = schemaOf[record]("Assay attempt record (one line of attempts.jsonl)")
)

// schema describes the JSON form of T.
type schema[T any] struct {
	resolved func() (*jsonschema.Resolved, error)
}

func schemaOf[T any](title string) schema[T] {
	return schema[T]{sync.OnceValues(func() (*jsonschema.Resolved, error) {
		s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[Verdict]():   enum(Pass, Fail, Inconclusive, Skipped),
			reflect.TypeFor[event]():     enum(eventStart, eventEnd),
			reflect.TypeFor[time.Time](): {Type: "string", Format: "date-time"},
		}})
		if err != nil {
			return nil, fmt.Errorf("derive the schema %q: %w", title, err)
		}
		s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", title
		if version := s.Properties["formatVersion"]; version != nil {
			version.Const = jsonschema.Ptr[any](FormatVersion)
		}
		forbidNull(s)
		return s.Resolve(nil)
	})}
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}

// forbidNull spares consumers a case: an empty list is always written as [].
func forbidNull(s *jsonschema.Schema) {
	if s.Items != nil {
		s.Type, s.Types = "array", nil
		forbidNull(s.Items)
	}
	for _, property := range s.Properties {
		forbidNull(property)
	}
}
