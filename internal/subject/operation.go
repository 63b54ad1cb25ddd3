package subject

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const defaultTimeout = 2 * time.Minute

// Condition is one of an operation's compiled expressions.
type Condition struct{ program cel.Program }

// Condition compiles the operation's done expression.
func (o Operation) Condition() (*Condition, error) { return o.compile(o.Done) }

// refusalReasons has the particular before the general, since the first that holds counts.
var refusalReasons = []string{"not-empty", "damaged", "other"}

// Refusal is one of an operation's compiled refused expressions.
type Refusal struct {
	Reason string
	*Condition
}

// Refusals compiles the operation's refused expressions, in the order in which to try them.
func (o Operation) Refusals() ([]Refusal, error) {
	var refusals []Refusal
	for _, reason := range refusalReasons {
		if expression, ok := o.Refused[reason]; ok {
			condition, err := o.compile(expression)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", reason, err)
			}
			refusals = append(refusals, Refusal{reason, condition})
		}
	}
	if len(refusals) < len(o.Refused) {
		return nil, fmt.Errorf("the only reasons are %s", strings.Join(refusalReasons, ", "))
	}
	return refusals, nil
}

var variableForm = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*$`)

// checkVariable refuses a name under with that an expression could not use.
func checkVariable(name string) error {
	if !variableForm.MatchString(name) || slices.Contains([]string{"self", "members", "readyPods"}, name) {
		return errors.New("name it with letters and digits, and not self, members or readyPods")
	}
	return nil
}

// Referred returns the object that a reference names, with nothing but its type, namespace and name.
func (s *Subject) Referred(r Reference, v Values) (*unstructured.Unstructured, error) {
	name, err := s.Render(r.Name, v)
	if err == nil && (r.APIVersion == "" || r.Kind == "" || name == "") {
		err = errors.New("give an apiVersion, a kind and a name")
	}
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(r.APIVersion)
	o.SetKind(r.Kind)
	o.SetNamespace(v.Namespace)
	o.SetName(name)
	return o, err
}

func (o Operation) compile(expression string) (*Condition, error) {
	variables := []cel.EnvOption{cel.Variable("self", cel.DynType), cel.Variable("members", cel.IntType), cel.Variable("readyPods", cel.IntType), cel.OptionalTypes()}
	for name := range o.With {
		variables = append(variables, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(variables...)
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if kind := ast.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("the expression gives %s, not true or false", ast.OutputType())
	}
	program, err := env.Program(ast, cel.CostLimit(1_000_000))
	if err != nil {
		return nil, err
	}
	return &Condition{program}, nil
}

// Size is how many members a database was asked to have, and how many of its pods are ready.
type Size struct{ Members, ReadyPods int }

// HoldsAmong judges self and the objects of the operation's with, by their names. One that is gone is nil.
// An error, such as a status field that is not there yet, means that the condition does not hold.
func (c *Condition) HoldsAmong(objects map[string]*unstructured.Unstructured, size Size) (bool, error) {
	variables := map[string]any{"members": size.Members, "readyPods": size.ReadyPods}
	for name, o := range objects {
		if variables[name] = types.NullValue; o != nil {
			variables[name] = o.Object
		}
	}
	result, _, err := c.program.Eval(variables)
	if err != nil {
		return false, err
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("the expression gave %s, not true or false", result.Type().TypeName())
	}
	return holds, nil
}

// Patience is how long the operation may go without progress.
func (o Operation) Patience() (time.Duration, error) { return duration(o.Timeout, defaultTimeout) }

// IdlePatience is how long it may go without progress while every pod is ready, or 0 for no such limit.
func (o Operation) IdlePatience() (time.Duration, error) { return duration(o.IdleTimeout, 0) }

// WriteOutageLimit returns the profile's maxWriteOutage, or else usual.
func (p Profile) WriteOutageLimit(usual time.Duration) (time.Duration, error) {
	return duration(p.MaxWriteOutage, usual)
}

// Pause returns the profile's longestPause, or 0.
func (p Profile) Pause() (time.Duration, error) { return duration(p.LongestPause, 0) }

func duration(text string, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("write a positive duration with its unit, such as 90s")
	}
	return d, nil
}
