package subject

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/image"
)

// Warning is something in a valid profile that a run will probably fail on.
type Warning struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Place is the field of the profile, such as operations.scale.done.
	Place   string `json:"place"`
	Message string `json:"message"`
}

func (w Warning) String() string {
	return fmt.Sprintf("%s: line %d: %s: %s", w.File, w.Line, w.Place, w.Message)
}

// Warnings looks for missing local images, and holds the resources and expressions against their schemas.
// It fetches nothing.
func (s *Subject) Warnings() []Warning {
	bounded := *s
	bounded.budget = &budget{}
	w := &warner{Subject: &bounded, found: []Warning{}}
	w.images()
	w.variables()
	w.resources()
	return w.found
}

type warner struct {
	*Subject
	found []Warning
}

func (w *warner) warn(place string, messages ...string) {
	from, line := w.chain.origin(place)
	for _, message := range messages {
		if warning := (Warning{from.String(), line, place, message}); !slices.Contains(w.found, warning) {
			w.found = append(w.found, warning)
		}
	}
}

func (w *warner) images() {
	sources := w.Sources()
	for _, role := range slices.Sorted(maps.Keys(w.Images)) {
		if source, needed := sources[role]; needed {
			if fault := w.imageFault(role, source); fault != "" {
				w.warn("images."+role, fault)
			}
		}
	}
}

func (w *warner) imageFault(role, source string) string {
	if name, builtin := strings.CutPrefix(source, BuiltinPrefix); builtin {
		var names []string
		for _, r := range image.Roles() {
			names = append(names, string(r))
		}
		if slices.Contains(names, name) {
			return ""
		}
		return fmt.Sprintf("there is no %q; did you mean %q?", source, BuiltinPrefix+strictyaml.Nearest(name, names))
	}
	path := w.Locate(role, source)
	info, err := os.Stat(path)
	missing := fmt.Sprintf("there is no file or folder %q", w.resolve("images."+role, source))
	host, _, _ := strings.Cut(source, "/")
	switch {
	case source == "":
		return "it is empty"
	case err == nil && info.IsDir():
		if _, err := os.Stat(filepath.Join(path, "index.json")); err != nil {
			return fmt.Sprintf("the folder %q is no OCI layout: it has no index.json", path)
		}
	case err == nil:
	case image.LooksLikePath(source):
		return missing
	case !strings.ContainsAny(source, ":@") && !strings.Contains(host, ".") && host != "localhost":
		return missing + ", so a run would ask Docker Hub for it; if that is meant, add a tag"
	}
	return ""
}

// These match, in the profile as JSON, an action whose only test is a variable, and a comparison of one with a word.
var (
	bareCondition = regexp.MustCompile(`\{\{-? *(?:else +)?(?:if|with) +(?:not +)?\$?\.Vars\.(\w+) *-?\}\}`)
	comparison    = regexp.MustCompile(`\b(?:eq|ne) +\$?\.Vars\.(\w+) +\\"(\w+)\\"`)
)

func (w *warner) variables() {
	templates, _ := json.Marshal(w.Profile) // it holds only text and numbers
	for _, match := range bareCondition.FindAllSubmatch(templates, -1) {
		if name := string(match[1]); slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(w.Variables[name])) {
			w.warn("variables."+name, fmt.Sprintf(`a value is text, and %s takes any text as true; write eq .Vars.%s "true"`, match[0], name))
		}
	}
	for _, match := range comparison.FindAllSubmatch(templates, -1) {
		if name, word := string(match[1]), string(match[2]); w.Variables[name] != word && strings.EqualFold(w.Variables[name], word) {
			w.warn("variables."+name, fmt.Sprintf("a template compares it with %q, from which it differs only in letter case", word))
		}
	}
}
