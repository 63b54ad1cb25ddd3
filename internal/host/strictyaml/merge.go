package strictyaml

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Merge returns base as changed by changes: mappings merge, null removes a key, and any other value replaces.
// It changes neither, and the result shares their keys. A null that removes nothing is an error, since
// a misspelt key would otherwise leave the value in force.
func Merge(base, changes *yaml.Node) (*yaml.Node, error) {
	var found faults
	merged := found.merge(base, changes)
	return merged, errors.Join(found[:min(len(found), maxFaults)]...)
}

func (f *faults) merge(base, changes *yaml.Node) *yaml.Node {
	if changes.Kind != yaml.MappingNode {
		return changes
	}
	merged := *changes
	merged.Content = nil
	var inherited []string
	if base != nil && base.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(base.Content, 2) {
			inherited = append(inherited, pair[0].Value)
			if key, _ := Entry(changes, pair[0].Value); key == nil {
				merged.Content = append(merged.Content, pair...)
			}
		}
	}
	for pair := range slices.Chunk(changes.Content, 2) {
		key, value := pair[0], pair[1]
		switch _, old := Entry(base, key.Value); {
		case value.Tag != nullTag:
			merged.Content = append(merged.Content, key, f.merge(old, value))
		case value.Value == "":
			f.add(key, "%s has no value; give it one, or write null to remove it", quote(key.Value))
		case old == nil && len(inherited) == 0:
			f.add(key, "there is no %s to remove", quote(key.Value))
		case old == nil && len(*f) < maxFaults:
			f.add(key, "there is no %s to remove; did you mean %q?", quote(key.Value), Nearest(key.Value, inherited))
		}
	}
	return &merged
}

// Entry returns a key of a mapping and its value, or nil for both.
func Entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
