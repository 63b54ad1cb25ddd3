package subject

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/host/strictyaml"
)

// maxChain is how many files a profile and those that it extends may be.
const maxChain = 8

// layer is one file of a chain of profiles that extend each other.
type layer struct {
	file File
	// info is nil for the built-in profile.
	info os.FileInfo
	doc  *yaml.Node
	// profile is what the file gives together with those that it extends.
	profile Profile
}

func (l *layer) String() string {
	if l.file.path == "" {
		return "the built-in profile"
	}
	return l.file.path
}

// named puts the file's name before an error.
func (l *layer) named(err error) error {
	return fmt.Errorf("%s: %s", l, strings.ReplaceAll(err.Error(), "\n", "\n  "))
}

// resolve makes a path that the file gives relative to the working folder.
func (l *layer) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(l.file.path), name)
}

func readLayer(path, name string) (l *layer, err error) {
	l = &layer{file: File{Name: name, Data: fixtures.BuiltinProfile, path: path}}
	if path == "" {
		return l, nil
	}
	if l.file.Data, err = strictyaml.ReadFile(path, maxProfile); err != nil {
		return nil, err
	}
	l.file.piped = isPipe(path)
	l.info, err = os.Stat(path)
	return l, err
}

// chain is a profile, then the one that it extends, and so on.
type chain []*layer

// readChain reads the profiles that l extends, and decodes them all.
func readChain(l *layer) (chain, error) {
	var c chain
	for {
		c = append(c, l)
		l.doc, _ = strictyaml.Document(l.file.Data) // decoding reports what is wrong
		key, value := strictyaml.Entry(l.doc, "extends")
		if key == nil {
			return c, c.decode()
		}
		parent, err := c.parent(value)
		if err != nil {
			return nil, l.named(fmt.Errorf("line %d: extends: %w", key.Line, err))
		}
		l = parent
	}
}

// parent reads the file that the last of the chain extends.
func (c chain) parent(name *yaml.Node) (*layer, error) {
	path := c[len(c)-1].resolve(name.Value)
	switch {
	case name.Kind != yaml.ScalarNode || name.Value == "" || name.Tag == "!!null":
		return nil, errors.New("name one file, or builtin:operator")
	case name.Value == BuiltinPrefix+RoleOperator:
		path = ""
	case strings.HasPrefix(name.Value, BuiltinPrefix):
		return nil, fmt.Errorf("there is no %q; the built-in profile is builtin:operator", name.Value)
	}
	parent, err := readLayer(path, fmt.Sprintf("extends/%02d.yaml", len(c)))
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(c, func(l *layer) bool { return os.SameFile(l.info, parent.info) }):
		return nil, fmt.Errorf("the profiles form a cycle: %s extends %s", c, parent)
	case len(c) == maxChain:
		return nil, fmt.Errorf("the chain is longer than the limit of %d files: %s extends %s", maxChain, c, parent)
	}
	return parent, nil
}

func (c chain) String() string {
	var names []string
	for _, l := range c {
		names = append(names, l.String())
	}
	return strings.Join(names, " extends ")
}

// decode starts with the file that extends no other, so that each fault is found in the file that has it.
func (c chain) decode() error {
	base := c[len(c)-1]
	if err := strictyaml.DecodeKind(base.file.Data, APIVersion, Kind, &base.profile); err != nil {
		return base.named(err)
	}
	merged := base.doc
	for _, l := range slices.Backward(c[:len(c)-1]) {
		var err error
		merged, err = strictyaml.Merge(merged, l.doc)
		if err = errors.Join(err, strictyaml.DecodeNodeKind(merged, APIVersion, Kind, &l.profile)); err != nil {
			return l.named(err)
		}
	}
	return nil
}

// origin returns the file and line that give a place such as operations.scale.done. For one that no file
// gives, it is where the most of its path is, and for none of it, line 0 of the profile itself.
func (c chain) origin(place string) (from *layer, line int) {
	from, most := c[0], 0
	for _, l := range c {
		if key, length := longestPrefix(l.doc, place); length > most {
			from, line, most = l, key.Line, length
		}
	}
	return from, line
}

// longestPrefix returns the last key on the way to a place, and how much of the place leads to it.
func longestPrefix(n *yaml.Node, place string) (key *yaml.Node, length int) {
	if n.Kind != yaml.MappingNode {
		return nil, 0
	}
	for pair := range slices.Chunk(n.Content, 2) {
		rest, ok := strings.CutPrefix(place, pair[0].Value)
		if !ok || rest != "" && !strings.Contains(".[:", rest[:1]) {
			continue
		}
		found, reached := pair[0], len(pair[0].Value)
		if inner, more := longestPrefix(pair[1], strings.TrimPrefix(rest, ".")); inner != nil {
			found, reached = inner, reached+1+more
		}
		if reached > length {
			key, length = found, reached
		}
	}
	return key, length
}

// Describe adds the file and line to a place, where several files could have given it.
func (s *Subject) Describe(place string) string {
	if len(s.chain) < 2 {
		return place
	}
	if from, line := s.chain.origin(place); line > 0 {
		return fmt.Sprintf("%s (%s, line %d)", place, from, line)
	}
	return place
}
