package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"time"
	"unicode/utf8"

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

// Limits on what is read into memory, each far above what a real run writes.
const (
	maxDocumentSize = 16 << 20
	maxChainSize    = 64 << 20
	maxDepth        = 32
	maxFiles        = 100_000
)

// newerFormatError refuses evidence that this version might misjudge.
type newerFormatError struct{ version int }

func (e newerFormatError) Error() string {
	return fmt.Sprintf("has format version %d, and this assay reads up to version %d: use a newer assay", e.version, FormatVersion)
}

// decode reads one document strictly. encoding/json alone would accept missing, repeated and
// wrongly cased keys, with which a file could show different readers different verdicts.
func (s schema[T]) decode(data []byte) (T, error) {
	var value T
	var head struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return value, fmt.Errorf("is not the expected JSON: %w", err)
	}
	if head.FormatVersion > FormatVersion {
		return value, newerFormatError{head.FormatVersion}
	}
	if !utf8.Valid(data) {
		return value, errors.New("is not valid UTF-8")
	}
	if err := checkKeys(json.NewDecoder(bytes.NewReader(data)), 0); err != nil {
		return value, err
	}
	if err := s.validate(data); err != nil {
		return value, fmt.Errorf("does not follow the schema: %w", err)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("has an unreadable value: %w", err)
	}
	return value, nil
}

func (s schema[T]) validate(data []byte) error {
	resolved, err := s.resolved()
	if err != nil {
		return err
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return err
	}
	return resolved.Validate(tree)
}

// encode returns the document for value, and value as a later reader will see it.
func (s schema[T]) encode(value T) ([]byte, T, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(value); err != nil {
		return nil, value, err
	}
	if buf.Len() > maxDocumentSize {
		return nil, value, tooLarge(maxDocumentSize)
	}
	value, err := s.decode(buf.Bytes())
	return buf.Bytes(), value, err
}

// checkKeys consumes one JSON value, refusing repeated keys and deep nesting.
func checkKeys(dec *json.Decoder, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("is nested deeper than the limit of %d levels", maxDepth)
	}
	open, err := dec.Token()
	if _, nested := open.(json.Delim); err != nil || !nested {
		return err
	}
	seen := map[json.Token]bool{}
	for dec.More() {
		if open == json.Delim('{') {
			key, err := dec.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return fmt.Errorf("has the duplicate key %q at byte %d", key, dec.InputOffset())
			}
			seen[key] = true
		}
		if err := checkKeys(dec, depth+1); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

func readLimited(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("is larger than the limit of %d MiB", limit>>20)
}
