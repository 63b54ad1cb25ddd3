package strictyaml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// maxFaults is how many faults of one file are reported.
const maxFaults = 20

// Decode fills the struct that into points at from the one document in data. An unknown or repeated
// key is an error with its line. Fields are named by their yaml tags.
func Decode(data []byte, into any) error {
	doc, err := Document(data)
	if err != nil {
		return err
	}
	return decodeNode(doc, into)
}

// Document is Documents for a file that must hold exactly one.
func Document(data []byte) (*yaml.Node, error) {
	switch docs, err := Documents(data); {
	case err != nil:
		return nil, err
	case len(docs) == 0:
		return nil, errors.New("the file is empty")
	case len(docs) > 1:
		return nil, fmt.Errorf("line %d: a second document; keep one in each file", docs[1].Line)
	default:
		return docs[0], nil
	}
}

func decodeNode(doc *yaml.Node, into any) error {
	c := checker{root: reflect.TypeOf(into)}
	if c.check(nil, doc, c.root); len(c.faults) > 0 {
		return errors.Join(c.faults...)
	}
	if err := doc.Decode(into); err != nil {
		return Tidy(err)
	}
	return nil
}

// faults are what the library would drop or change without a word.
type faults []error

func (f *faults) add(n *yaml.Node, format string, args ...any) {
	*f = append(*f, fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...)))
}

// checker holds a document against the type that it is to fill.
type checker struct {
	faults
	root reflect.Type
}

func (c *checker) check(at place, n *yaml.Node, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case len(c.faults) >= maxFaults, reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
	case n.Kind == yaml.ScalarNode:
		c.scalar(n, t)
	case n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
		for _, item := range n.Content {
			if item.Tag == nullTag && len(c.faults) < maxFaults {
				c.add(item, "an item of %s is empty; give it a value, or leave it out", at.name())
			}
			c.check(at.with(eachItem), item, t.Elem())
		}
	case n.Kind == yaml.MappingNode && t.Kind() == reflect.Map:
		c.entries(at, n, t.Elem())
	case n.Kind == yaml.MappingNode && t.Kind() == reflect.Struct:
		c.fields(at, n, fieldsOf(t))
	}
}

func (f *faults) scalar(n *yaml.Node, t reflect.Type) {
	whole := reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint()
	digits := strings.TrimLeft(n.Value, "+-")
	switch {
	case whole && n.Tag == floatTag:
		f.add(n, "%s is a fraction, or too large; write a whole number", quote(n.Value))
	case whole && n.Tag == "!!int" && len(digits) > 1 && digits[0] == '0' && digits[1] <= '9':
		f.add(n, "YAML reads %s as octal; leave out the leading zero", quote(n.Value))
	case n.Style == 0 && (strings.HasPrefix(n.Value, "“") || strings.HasPrefix(n.Value, "‘")):
		f.add(n, "%s starts with a curly quote; use a straight one", quote(n.Value))
	}
}

func (c *checker) entries(at place, n *yaml.Node, t reflect.Type) {
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch text := t.Kind() == reflect.String; {
		case len(c.faults) >= maxFaults:
			return
		case value.Tag == nullTag && text:
			c.add(key, `%s has no value; give it one, or "" if it is to be empty`, quote(key.Value))
		// A map takes any key, so only the value shows that one has strayed into it.
		case text && value.Kind != yaml.ScalarNode, t.Kind() == reflect.Struct && value.Kind != yaml.MappingNode && value.Tag != nullTag:
			if homes := homesOf(key.Value, c.root, at); len(homes) > 0 {
				c.add(key, "%s does not fit %s; it belongs %s", quote(key.Value), at, homes)
			}
		}
		c.check(at.with(key.Value), value, t)
	}
}

func (c *checker) fields(at place, n *yaml.Node, fields map[string]reflect.Type) {
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if t, known := fields[key.Value]; known {
			c.check(at.with(key.Value), pair[1], t)
		} else if len(c.faults) < maxFaults {
			c.add(key, "unknown key %s%s", quote(key.Value), c.advice(at, key.Value, slices.Sorted(maps.Keys(fields))))
		}
	}
}

// advice says where a key belongs if it is only at the wrong level, and which key it may be a typo of.
func (c *checker) advice(at place, key string, valid []string) string {
	nearest := Nearest(key, valid)
	homes := homesOf(key, c.root, at)
	switch {
	case len(homes) == 0:
		return fmt.Sprintf("; did you mean %q?", nearest)
	case levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(nearest)) <= 1:
		return fmt.Sprintf("; did you mean %q? Otherwise it belongs %s", nearest, homes)
	}
	return fmt.Sprintf(" %s; it belongs %s", at, homes)
}

// fieldsOf names a struct's fields as the library does.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline") && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(field.Type))
		case field.IsExported() && name != "-":
			fields[cmp.Or(name, strings.ToLower(field.Name))] = field.Type
		}
	}
	return fields
}

// Nearest returns the valid name that is the fewest edits away from name.
func Nearest(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	name = strings.ToLower(fmt.Sprintf("%.200s", name))
	distance := func(s string) int { return levenshtein.ComputeDistance(name, strings.ToLower(s)) }
	return slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
}

// DecodeKind is Decode for a file that names its type. One of another type is refused for that, and
// not for the keys that this makes unknown.
func DecodeKind(data []byte, apiVersion, kind string, into any) error {
	doc, err := Document(data)
	if err == nil {
		return DecodeNodeKind(doc, apiVersion, kind, into)
	}
	// A file of manifests is better refused for its kind than for having several documents.
	if docs, _ := Documents(data); len(docs) > 0 {
		return otherKind(docs[0], apiVersion, kind, err)
	}
	return err
}

// DecodeNodeKind is DecodeKind for a document that is already parsed.
func DecodeNodeKind(doc *yaml.Node, apiVersion, kind string, into any) error {
	return otherKind(doc, apiVersion, kind, decodeNode(doc, into))
}

// otherKind returns the error for a document of another type, or else err, which decoding gave.
func otherKind(doc *yaml.Node, apiVersion, kind string, err error) error {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string `yaml:"kind"`
	}
	_ = doc.Decode(&head) // err has whatever is wrong here
	if named := head.APIVersion != "" && head.Kind != ""; (err == nil || named) && (head.APIVersion != apiVersion || head.Kind != kind) {
		return fmt.Errorf("apiVersion is %q and kind is %q; this release reads %s and %s", head.APIVersion, head.Kind, apiVersion, kind)
	}
	return err
}
