package subject

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/host/strictyaml"
)

// variableName is what a template can write after .Vars.
var variableName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// setVariables puts each NAME=VALUE in place of its default. No error shows a value, which may be a secret.
func (s *Subject) setVariables(set []string) error {
	var errs []error
	names := slices.Sorted(maps.Keys(s.Variables))
	for _, name := range names {
		if !variableName.MatchString(name) {
			errs = append(errs, fmt.Errorf("%s: %q is no name for a variable; use letters, digits and _, and no digit first", s.Describe("variables"), name))
		}
	}
	s.Variables = maps.Clone(s.Variables)
	given := map[string]bool{}
	for _, setting := range set {
		name, value, ok := strings.Cut(setting, "=")
		switch {
		case !ok || name == "":
			errs = append(errs, errors.New("--set: write NAME=VALUE"))
		case len(names) == 0:
			errs = append(errs, fmt.Errorf("--set %q: the profile has no variables", name))
		case !slices.Contains(names, name):
			errs = append(errs, fmt.Errorf("--set %q: the profile has no such variable; did you mean %q?", name, strictyaml.Nearest(name, names)))
		case given[name]:
			errs = append(errs, fmt.Errorf("--set %q: it is given twice; keep one", name))
		case !utf8.ValidString(value):
			errs = append(errs, fmt.Errorf("--set %q: the value is not UTF-8", name))
		default:
			s.Variables[name], given[name] = value, true
		}
	}
	s.Set = slices.Sorted(slices.Values(set))
	return errors.Join(errs...)
}

// renderEach fills the variables into the texts of a place, such as images. Without variables, they are plain text.
func (s *Subject) renderEach(place string, texts map[string]string) (map[string]string, error) {
	if len(s.Variables) == 0 {
		return texts, nil
	}
	var errs []error
	texts = maps.Clone(texts)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		text, err := s.execute(Template(texts[name]), imageValues{s.Variables})
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Describe(place+"."+name), err))
		}
		texts[name] = text
	}
	return texts, errors.Join(errs...)
}

// imageValues are all that is known before a run.
type imageValues struct{ Vars map[string]string }
