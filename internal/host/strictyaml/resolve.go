package strictyaml

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag   = "!!null"
	boolTag   = "!!bool"
	floatTag  = "!!float"
	stringTag = "!!str"
	mergeTag  = "!!merge"
)

var errTooDeep = fmt.Errorf("values nest deeper than the limit of %d levels", maxDepth)

// extent is how much a value holds once its aliases are written out.
type extent struct{ values, bytes, height int }

// resolver replaces aliases and merge keys, in place, by what they stand for. It visits each written
// value once, so it measures a bomb without setting it off.
type resolver struct {
	anchors  map[*yaml.Node]extent
	repeated extent
}

func (r *resolver) resolve(n *yaml.Node, depth int) (extent, error) {
	if n.Kind == yaml.AliasNode {
		return r.alias(n, depth)
	}
	if depth > maxDepth {
		return extent{}, fmt.Errorf("line %d: %w", n.Line, errTooDeep)
	}
	total := extent{values: 1, bytes: len(n.Value), height: 1}
	for _, child := range n.Content {
		e, err := r.resolve(child, depth+1)
		if err != nil {
			return extent{}, err
		}
		total = extent{total.values + e.values, total.bytes + e.bytes, max(total.height, e.height+1)}
	}
	if n.Kind == yaml.MappingNode {
		if err := flatten(n); err != nil {
			return extent{}, err
		}
	}
	if n.Anchor != "" {
		r.anchors[n], n.Anchor = total, ""
	}
	return total, nil
}

func (r *resolver) alias(n *yaml.Node, depth int) (extent, error) {
	e, complete := r.anchors[n.Alias]
	r.repeated.values += e.values
	r.repeated.bytes += e.bytes
	switch {
	case !complete:
		return e, fmt.Errorf("line %d: the alias *%s is inside the value that it names", n.Line, n.Value)
	case r.repeated.values > maxAliasValues || r.repeated.bytes > maxAliasBytes:
		return e, fmt.Errorf("line %d: with *%s, aliases repeat more than the limit of %d values or %d MiB",
			n.Line, n.Value, maxAliasValues, maxAliasBytes>>20)
	case depth+e.height-1 > maxDepth:
		return e, fmt.Errorf("line %d: %w", n.Line, errTooDeep)
	}
	line := n.Line
	*n = *n.Alias
	n.Line = line
	return e, nil
}

// flatten checks a mapping's keys, and adds those that it merges. Its own keys win, then those of the
// first mapping merged.
func flatten(n *yaml.Node) error {
	lines := make(map[string]int, min(len(n.Content)/2, maxKeys))
	var own, sources []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if err := checkKey(key); err != nil {
			return err
		}
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: mapping key %s already defined at line %d; keep one", key.Line, quote(key.Value), first)
		}
		lines[key.Value] = key.Line
		switch {
		case key.Tag != mergeTag:
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = pair[1:]
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: << takes a mapping, or a list of mappings", source.Line)
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if _, has := lines[pair[0].Value]; !has {
				lines[pair[0].Value] = pair[0].Line
				own = append(own, pair...)
			}
		}
	}
	if len(own) > 2*maxKeys {
		return fmt.Errorf("line %d: a mapping has more than the limit of %d keys", n.Line, maxKeys)
	}
	n.Content = own
	return nil
}

func checkKey(key *yaml.Node) error {
	switch at := strings.IndexAny(key.Value, "\u00a0\u200b"+byteOrderMark); {
	case key.Kind != yaml.ScalarNode:
		return fmt.Errorf("line %d: a key must be text; if this is a template's {{ }}, render it or put it in quotes", key.Line)
	case key.Tag == nullTag:
		return fmt.Errorf("line %d: a key is empty or null; put it in quotes", key.Line)
	case key.Style == 0 && (strings.HasPrefix(key.Value, "– ") || strings.HasPrefix(key.Value, "— ")):
		return fmt.Errorf("line %d starts with a long dash; a list item needs a plain hyphen", key.Line)
	case at >= 0 && key.Style == 0:
		// Pasted indentation of this kind parses, and moves the key to another mapping.
		return fmt.Errorf("line %d: the key %s has a no-break or invisible space (%U); use a plain one",
			key.Line, quote(key.Value), []rune(key.Value[at:])[0])
	}
	return nil
}

// quote shows the start of a text in a message.
func quote(text string) string { return fmt.Sprintf("%.80q", text) }
