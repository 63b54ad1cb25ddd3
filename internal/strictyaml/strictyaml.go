// Package strictyaml reads the YAML files that people write, and refuses what it would otherwise
// have to guess at.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// ReadFile reads a file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return data, nil
}

// Documents parses data and returns its documents that are not empty.
func Documents(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, errors.Join(Tidy(err), pastingSlip(data))
		}
		if len(doc.Content) > 0 && doc.Content[0].Tag != "!!null" {
			docs = append(docs, doc.Content[0])
		}
	}
}

// pastingSlip names the first of the usual causes of a syntax error that are hard to see in an editor.
func pastingSlip(data []byte) error {
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Errorf("line %d is indented with a tab; use spaces", i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d is a Markdown fence; remove it", i+1)
		case strings.ContainsRune(line, '\u00a0'):
			return fmt.Errorf("line %d has a no-break space (U+00A0); use a plain one", i+1)
		}
	}
	return nil
}

// Decode fills the struct that into points at from the one document in data. An unknown or repeated
// key is an error with its line. Fields are named by their yaml tags.
func Decode(data []byte, into any) error {
	docs, err := Documents(data)
	if err != nil {
		return err
	}
	switch {
	case len(docs) == 0:
		return errors.New("the file is empty")
	case len(docs) > 1:
		return fmt.Errorf("line %d: a second document; keep one in each file", docs[1].Line)
	}
	// Decoding goes first, because it refuses alias bombs and loops.
	if err := docs[0].Decode(into); err != nil {
		return Tidy(err)
	}
	return errors.Join(unknownKeys(docs[0], reflect.TypeOf(into))...)
}

var goType = regexp.MustCompile("cannot unmarshal !!(\\w+)( `.*`)? into \\S+")

// Tidy rewords an error of the YAML library for someone who does not know the Go types.
func Tidy(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	var typed *yaml.TypeError
	if errors.As(err, &typed) {
		text = strings.Join(typed.Errors, "\n")
	}
	return errors.New(goType.ReplaceAllString(text, "a value of type $1$2 does not fit here"))
}

func unknownKeys(n *yaml.Node, t reflect.Type) []error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var errs []error
	switch n.Kind {
	case yaml.AliasNode:
		return unknownKeys(n.Alias, t)
	case yaml.SequenceNode:
		if t.Kind() == reflect.Slice { // otherwise a list of mappings to merge
			t = t.Elem()
		}
		for _, item := range n.Content {
			errs = append(errs, unknownKeys(item, t)...)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			errs = append(errs, unknownInPair(pair[0], pair[1], t)...)
		}
	}
	return errs
}

func unknownInPair(key, value *yaml.Node, t reflect.Type) []error {
	switch {
	case key.Tag == "!!merge":
		return unknownKeys(value, t)
	case t.Kind() == reflect.Map:
		return unknownKeys(value, t.Elem())
	case t.Kind() != reflect.Struct:
		return nil
	}
	var names []string
	for field := range t.Fields() {
		if !field.IsExported() {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == key.Value {
			return unknownKeys(value, field.Type)
		}
		names = append(names, name)
	}
	return []error{fmt.Errorf("line %d: unknown key %q; did you mean %q?", key.Line, key.Value, Nearest(key.Value, names))}
}

// Nearest returns the valid name that is the fewest edits away from name.
func Nearest(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(s)) }
	return slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
}
