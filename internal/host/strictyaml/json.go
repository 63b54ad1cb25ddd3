package strictyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNotJSON = errors.New("not JSON")

// parseJSON reads JSON objects, one after another. The YAML parser would refuse a second one, and some
// of JSON's escapes and line breaks.
func parseJSON(text []byte) ([]*yaml.Node, error) {
	p := &jsonParser{text: text, dec: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.dec.UseNumber()
	var docs []*yaml.Node
	for {
		rest := bytes.TrimLeft(text[p.offset:], " \t\n")
		if len(rest) == 0 {
			return docs, nil
		}
		if rest[0] != '{' {
			return nil, errNotJSON
		}
		doc, err := p.value(1)
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
}

type jsonParser struct {
	text   []byte
	dec    *json.Decoder
	offset int64
	line   int
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.dec.Token()
	if err != nil {
		return nil, errNotJSON
	}
	p.line += bytes.Count(p.text[p.offset:p.dec.InputOffset()], []byte("\n"))
	p.offset = p.dec.InputOffset()
	return token, nil
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("line %d: %w", p.line, errTooDeep)
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = nullTag, "null"
	case bool:
		n.Tag, n.Value = boolTag, fmt.Sprint(token)
	case string:
		n.Tag, n.Value, n.Style = stringTag, token, yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = token.String()
		if n.Tag = n.ShortTag(); strings.ContainsAny(n.Value, ".eE") {
			n.Tag = floatTag
		}
	case json.Delim:
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
		if token == '{' {
			n.Kind, n.Tag = yaml.MappingNode, "!!map"
		}
		for p.dec.More() {
			item, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, item)
		}
		_, err = p.token()
	}
	return n, err
}
