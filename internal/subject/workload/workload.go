// Package workload is the sequences of operations that a profile or a plan gives to assay explore.
package workload

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/host/strictyaml"
)

const (
	maxSteps   = 32
	maxMembers = 50
)

// Workload is what a user might ask of an operator, one request after another.
type Workload struct {
	Name  string `yaml:"name" json:"name" jsonschema:"Lower-case letters, digits and hyphens."`
	Steps []Step `yaml:"steps" json:"steps"`
}

// Step is one of the profile's operations.
type Step struct {
	Operation string            `yaml:"operation" json:"operation"`
	Members   int               `yaml:"members,omitempty" json:"members,omitempty" jsonschema:"The size of the database. The default is that of the step before, or 1."`
	Params    map[string]string `yaml:"params,omitempty" json:"params,omitempty" jsonschema:"What the operation's templates see as .Params."`
}

func (s Step) String() string {
	words := []string{s.Operation}
	if s.Members > 0 {
		words = append(words, fmt.Sprintf("members=%d", s.Members))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		words = append(words, name+"="+s.Params[name])
	}
	return strings.Join(words, " ")
}

// Members is the size that the database has been asked to have once n steps were taken.
func (w Workload) Members(n int) int {
	for _, s := range slices.Backward(w.Steps[:n]) {
		if s.Members > 0 {
			return s.Members
		}
	}
	return 1
}

// A name is part of a file's name.
var validName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,198}[a-z0-9])?$`)

// Validate reports every fault of the workload, given the operations that the profile has.
func (w Workload) Validate(operations []string) error {
	var errs []error
	if !validName.MatchString(w.Name) {
		errs = append(errs, fmt.Errorf("the name %q must be 1 to 200 lower-case letters, digits, dots and hyphens", w.Name))
	}
	if len(w.Steps) == 0 || len(w.Steps) > maxSteps {
		errs = append(errs, fmt.Errorf("there are %d steps; give 1 to %d", len(w.Steps), maxSteps))
	}
	for i, s := range w.Steps {
		if !slices.Contains(operations, s.Operation) {
			errs = append(errs, fmt.Errorf("step %d: the profile has no operation %q; did you mean %q?", i+1, s.Operation, strictyaml.Nearest(s.Operation, operations)))
		}
		if s.Members < 0 || s.Members > maxMembers {
			errs = append(errs, fmt.Errorf("step %d: members is %d; give 1 to %d", i+1, s.Members, maxMembers))
		}
	}
	return errors.Join(errs...)
}
