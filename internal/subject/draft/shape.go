package draft

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/assay/assay/internal/subject"
)

// shape is the sample, with the places in it that a template fills in.
type shape struct {
	*sample
	// portable is the resource with its name, namespace, storage class and policy for volumes marked.
	portable map[string]any
	// members is nil if the resource seems to have no such field.
	members  path
	settings []setting
}

// setting gives a field another value while a condition holds.
type setting struct {
	at path
	// when is a template's pipeline, and value and otherwise are YAML. Without otherwise, the field is then as in the sample.
	when, value, otherwise string
}

// parameter is the setting of a field to one of a step's params.
func parameter(at path, name string) setting {
	when := fmt.Sprintf("index .Params %q", name)
	return setting{at: at, when: when, value: "{{ " + when + " }}"}
}

func (s shape) with(more setting) shape {
	s.settings = append(slices.Clone(s.settings), more)
	return s
}

// fits reports whether the resource can have one more setting, which it cannot if two would add the same key.
func (s shape) fits(more setting) bool {
	_, _, err := s.with(more).templates()
	return err == nil
}

// templates returns those of the resource and of its companions.
func (s shape) templates() (resource string, companions []string, err error) {
	object := runtime.DeepCopyJSON(s.portable)
	if s.members != nil {
		if _, ok := s.members.set(object, markMembers); !ok {
			return "", nil, fmt.Errorf("the sample has no place for %s, the number of members; name another with --members", s.members)
		}
	}
	edits := make([]func(string) string, len(s.settings))
	for i, one := range s.settings {
		if edits[i], err = one.mark(object, fmt.Sprintf("assayMarkSetting%dEnd", i)); err != nil {
			return "", nil, err
		}
	}
	for _, o := range s.companions {
		text, err := template(s.sample.portable(o))
		if err != nil {
			return "", nil, err
		}
		companions = append(companions, text)
	}
	resource, err = template(object)
	for _, edit := range edits {
		resource = edit(resource)
	}
	return resource, companions, err
}

// mark puts a mark into the object, and returns what turns that into the setting's actions.
func (s setting) mark(object map[string]any, mark string) (func(string) string, error) {
	present := s.at.present(object)
	held := s.at[:min(present+1, len(s.at))]
	old := s.at[:present].get(object)
	if text, _ := old.(string); strings.HasPrefix(text, "assayMarkSetting") || slices.ContainsFunc(s.at[present:], step.isIndex) {
		return nil, fmt.Errorf("the sample has no place for %s", s.at)
	}
	if _, ok := held.set(object, mark); !ok {
		return nil, fmt.Errorf("the sample has no place for %s", s.at)
	}
	nested := func(value string) string {
		for _, key := range slices.Backward(s.at[len(held):]) {
			value = fmt.Sprintf("{ %s: %s }", key, value)
		}
		return value
	}
	if present == len(s.at) && s.otherwise == "" {
		text, _ := json.Marshal(old) // it was decoded from JSON
		s.otherwise = actions.Replace(escape(string(text)))
	}
	if s.otherwise != "" {
		return strings.NewReplacer(mark, nested(fmt.Sprintf("{{ if %s }}%s{{ else }}%s{{ end }}", s.when, s.value, s.otherwise))).Replace, nil
	}
	// The key is left out while the condition does not hold. It may be the first of a list's item.
	line := regexp.MustCompile(`(?m)^( *(?:- )*)(\S+): ` + mark + `$`)
	return func(text string) string {
		return line.ReplaceAllStringFunc(text, func(match string) string {
			parts, item := line.FindStringSubmatch(match), ""
			if strings.Contains(parts[1], "-") {
				item = strings.TrimRight(parts[1], " ") + "\n"
			}
			margin := strings.Repeat(" ", len(parts[1]))
			return fmt.Sprintf("%s%s{{- if %s }}\n%s%s: %s\n%s{{- end }}", item, margin, s.when, margin, parts[2], nested(s.value), margin)
		})
	}, nil
}

// withCompanions puts the resource first, because done judges the first object.
func withCompanions(companions []string) subject.Template {
	return subject.Template(strings.Join(append([]string{theResource + "\n"}, companions...), "---\n"))
}
