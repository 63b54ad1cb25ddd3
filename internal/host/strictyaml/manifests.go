package strictyaml

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Manifest is one document of a stream of Kubernetes objects.
type Manifest struct {
	// Line is where it starts.
	Line int
	// JSON is an object.
	JSON []byte
}

// Manifests splits a YAML or JSON stream into its documents that are not empty. It reads values by
// kubectl's rules, under which an unquoted yes is true and a date is text.
func Manifests(data []byte) ([]Manifest, error) {
	docs, err := Documents(data)
	if err != nil {
		return nil, err
	}
	manifests := make([]Manifest, len(docs))
	for i, doc := range docs {
		if doc.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: the document needs an apiVersion and a kind, but it is a list or plain text", doc.Line)
		}
		value, err := jsonValue(doc)
		if err != nil {
			return nil, err
		}
		manifests[i].Line = doc.Line
		if manifests[i].JSON, err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("line %d: %w", doc.Line, err)
		}
	}
	return manifests, nil
}

func jsonValue(n *yaml.Node) (_ any, err error) {
	switch n.Kind {
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			if items[i], err = jsonValue(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case yaml.MappingNode:
		return jsonObject(n)
	}
	return jsonScalar(n)
}

func jsonObject(n *yaml.Node) (map[string]any, error) {
	object := make(map[string]any, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, err := jsonScalar(pair[0])
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint(key)
		if _, repeated := object[name]; repeated {
			return nil, fmt.Errorf("line %d: the key %s means %s, which is already defined; put it in quotes", pair[0].Line, quote(pair[0].Value), quote(name))
		}
		if object[name], err = jsonValue(pair[1]); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// oldBooleans are those of YAML 1.1, which kubectl reads and the library no longer does.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func jsonScalar(n *yaml.Node) (any, error) {
	if truth, is := oldBooleans[n.Value]; is && (n.Style == 0 || n.Tag == boolTag) {
		return truth, nil
	}
	if n.Tag == stringTag || n.Tag == "!!timestamp" {
		return n.Value, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, fmt.Errorf("line %d: %w", n.Line, Tidy(err))
	}
	if f, is := value.(float64); is && (math.IsInf(f, 0) || math.IsNaN(f)) {
		return nil, fmt.Errorf("line %d: Kubernetes has no number %s; put it in quotes", n.Line, n.Value)
	}
	return value, nil
}
