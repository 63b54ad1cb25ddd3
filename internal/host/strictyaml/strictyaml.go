// Package strictyaml reads the YAML and JSON files that people write, and refuses what it would
// otherwise have to guess at. It is the one place for encodings, anchors and the limits on input.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the most bytes that any stream may have.
const MaxSize = 64 << 20

// The other limits. docs/reference/input.md states them all.
const (
	// maxMarks bounds the parser's memory, which the size does not: a value takes it a hundred times
	// the two bytes that are enough to write one.
	maxMarks = 1_000_000
	maxDepth = 200
	// maxKeys bounds the library's comparison of each key with each other.
	maxKeys = 5_000
	// What all aliases of a stream may repeat.
	maxAliasValues = 200_000
	maxAliasBytes  = 16 << 20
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

// Documents parses data and returns its documents that are not empty. They hold no alias, merge key or
// repeated key. What an alias named is shared, so they must not be changed.
func Documents(data []byte) ([]*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, err := plainText(data)
	if err != nil {
		return nil, err
	}
	if marks(text) > maxMarks {
		return nil, fmt.Errorf("it has more than the limit of %d keys, list items and commas; split it", maxMarks)
	}
	parsed, err := parseJSON(text)
	if errors.Is(err, errNotJSON) {
		parsed, err = parseYAML(text)
	}
	if err != nil {
		return nil, err
	}
	var docs []*yaml.Node
	r := resolver{anchors: map[*yaml.Node]extent{}}
	for _, doc := range parsed {
		if _, err := r.resolve(doc, 1); err != nil {
			return nil, err
		}
		if doc.Tag != nullTag {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// marks counts the signs of which every two values need one.
func marks(text []byte) (n int) {
	for _, mark := range []string{":", ",", "- ", "-\n", "-\t", "[", "{", "?"} {
		n += bytes.Count(text, []byte(mark))
	}
	return n
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
			return nil, errTooDeep
		case err != nil:
			return nil, errors.Join(Tidy(err), likelyCause(text))
		}
		docs = append(docs, doc.Content...)
	}
}

var goType = regexp.MustCompile("cannot unmarshal !!(\\w+)( `.*`)? into (\\S+)")

// Tidy rewords an error of the YAML library for someone who does not know the Go types.
func Tidy(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = strings.Join(typed.Errors[:min(len(typed.Errors), maxFaults)], "\n")
	}
	return errors.New(goType.ReplaceAllStringFunc(text, func(match string) string {
		parts := goType.FindStringSubmatch(match)
		return fmt.Sprintf("a value of type %s%s does not fit here%s", parts[1], parts[2], hint(parts[1], parts[3]))
	}))
}

func hint(given, wanted string) string {
	switch {
	case strings.HasPrefix(wanted, "[]"):
		return "; write a list"
	case strings.HasPrefix(wanted, "map["):
		return "; write keys and values"
	case wanted == "bool":
		return "; write true or false, without quotes"
	case strings.HasPrefix(strings.TrimPrefix(wanted, "u"), "int"):
		return "; write a whole number, without quotes"
	case wanted == "string" && given != "str":
		return "; write text, in quotes if it starts with a bracket"
	}
	return ""
}
