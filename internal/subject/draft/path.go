package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// path leads to a field of an object.
type path []step

// step is a key, or an index in brackets.
type step string

var (
	wholePath = regexp.MustCompile(`^\.?[\w-]+(\.[\w-]+|\[\d{1,4}\])*$`)
	oneStep   = regexp.MustCompile(`[\w-]+|\[\d+\]`)
	celName   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// parsePath returns nil for what is not a plain path, such as spec.groups[0].size.
func parsePath(text string) (p path) {
	if wholePath.MatchString(text) {
		for _, s := range oneStep.FindAllString(text, -1) {
			p = append(p, step(s))
		}
	}
	return p
}

func (s step) index() (int, bool) {
	i, err := strconv.Atoi(strings.Trim(string(s), "[]"))
	return i, err == nil && s[0] == '['
}

func (s step) isIndex() bool {
	_, is := s.index()
	return is
}

func (p path) String() string {
	var text strings.Builder
	for i, s := range p {
		if i > 0 && !s.isIndex() {
			text.WriteByte('.')
		}
		text.WriteString(string(s))
	}
	return text.String()
}

// cel returns the expression for the field.
func (p path) cel() string {
	text := "self"
	for _, s := range p {
		switch {
		case s.isIndex():
			text += string(s)
		case celName.MatchString(string(s)):
			text += "." + string(s)
		default:
			text += fmt.Sprintf("[%q]", s)
		}
	}
	return text
}

// optional returns the expression for a field of root that may be missing.
func (p path) optional(root string) string {
	for _, s := range p {
		if i, isIndex := s.index(); isIndex {
			root += fmt.Sprintf("[?%d]", i)
		} else if celName.MatchString(string(s)) && s != "namespace" {
			root += ".?" + string(s)
		} else {
			root += fmt.Sprintf("[?%q]", s)
		}
	}
	return root
}

// get returns the field's value, or nil.
func (p path) get(node any) any {
	for _, s := range p {
		fields, _ := node.(map[string]any)
		items, _ := node.([]any)
		if i, isIndex := s.index(); isIndex && i < len(items) {
			node = items[i]
		} else {
			node = fields[string(s)]
		}
	}
	return node
}

// present returns how many of the steps lead to something in node.
func (p path) present(node any) (n int) {
	for n < len(p) && p[:n+1].get(node) != nil {
		n++
	}
	return n
}

func (p path) last() string { return string(p[len(p)-1]) }

func (p path) child(s step) path { return append(slices.Clone(p), s) }

// depth does not count indexes.
func (p path) depth() int { return len(filter(p, func(s step) bool { return !s.isIndex() })) }

// leaves visits each value under node that holds no others, in a fixed order.
func leaves(node any, at path, visit func(path, any)) {
	switch node := node.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			leaves(node[key], at.child(step(key)), visit)
		}
	case []any:
		for i, item := range node {
			leaves(item, at.child(step(fmt.Sprintf("[%d]", i))), visit)
		}
	default:
		visit(at, node)
	}
}

// set returns node with the field set, or removed if value is nil. It adds keys but no items, and says
// whether it got there.
func (p path) set(node, value any) (_ any, ok bool) {
	if len(p) == 0 {
		return value, true
	}
	if i, isIndex := p[0].index(); isIndex {
		items, _ := node.([]any)
		if i < len(items) {
			items[i], ok = p[1:].set(items[i], value)
		}
		return node, ok
	}
	if node == nil {
		node = map[string]any{}
	}
	fields, isMap := node.(map[string]any)
	if !isMap {
		return node, false
	}
	key := string(p[0])
	if fields[key], ok = p[1:].set(fields[key], value); fields[key] == nil {
		delete(fields, key)
	}
	return fields, ok
}
