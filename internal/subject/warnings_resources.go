package subject

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/subject/schemas"
	"github.com/assay/assay/scenarios/sdk"
)

// resourceChecker holds what the templates render against the schemas.
type resourceChecker struct {
	*warner
	kinds schemas.Kinds
	// mutates says that a webhook may fill in what a schema requires.
	mutates bool
	// ofResource are the faults of database.resource, which the operations that include it do not repeat.
	ofResource []string
}

func (w *warner) resources() {
	c := &resourceChecker{warner: w, kinds: schemas.Among(w.Manifests)}
	c.mutates = slices.ContainsFunc(w.Manifests, func(o *unstructured.Unstructured) bool { return o.GetKind() == "MutatingWebhookConfiguration" })
	// An operation may add fields after including the resource, so it need not be whole by itself.
	c.ofResource, _ = c.template(w.Database.Resource, w.likelyValues(sdk.OpCreate), partly)
	w.warn("database.resource", c.ofResource...)
	for _, name := range w.OperationNames() {
		c.operation(name, w.Operations[name])
	}
}

// extent is how much of an object is held against its schema.
type extent int

const (
	kindOnly extent = iota
	partly
	wholly
)

// template returns the faults of a template under any of the values, and the kind of its first object.
func (c *resourceChecker) template(t Template, values []Values, how extent) (faults []string, first []schema.GroupVersionKind) {
	seen := map[string]bool{}
	for _, v := range values {
		text, err := c.Render(t, v)
		if err == nil && seen[text] {
			continue
		}
		seen[text] = true
		var objects []*unstructured.Unstructured
		if err == nil {
			objects, err = ParseManifests([]byte(text))
		}
		if err != nil {
			// One such fault says enough, and a template that never ends is not tried again.
			return append(faults, "with "+v.choices()+": "+err.Error()), first
		}
		for _, o := range objects {
			faults = append(faults, c.object(o, how)...)
		}
		if len(objects) > 0 {
			first = append(first, objects[0].GroupVersionKind())
		}
	}
	return faults, slices.Compact(first)
}

func (c *resourceChecker) object(o *unstructured.Unstructured, how extent) (faults []string) {
	kind, err := c.kinds.Find(o.GroupVersionKind())
	if err != nil {
		faults = append(faults, err.Error())
	}
	if kind != nil && how != kindOnly {
		faults = append(faults, kind.Check(o, how == wholly && !c.mutates)...)
	}
	return faults
}

func (c *resourceChecker) operation(name string, o Operation) {
	place, values, applied := "operations."+name, c.likelyValues(name), partly
	if Builtin(name).Creates {
		applied = wholly
	}
	var self []schema.GroupVersionKind
	for _, step := range []struct {
		field    string
		template Template
		how      extent
	}{{"apply", o.Apply, applied}, {"patch", o.Patch, partly}, {"delete", o.Delete, kindOnly}} {
		faults, first := c.template(step.template, values, step.how)
		if strings.Contains(string(step.template), `"resource"`) {
			faults = slices.DeleteFunc(faults, func(fault string) bool { return slices.Contains(c.ofResource, fault) })
		}
		c.warn(place+"."+step.field, faults...)
		if self == nil {
			self = first
		}
	}
	variables := map[string]*schemas.Kind{}
	// Where the values decide the kind of self, an expression may well speak of each.
	if len(self) == 1 {
		variables["self"], _ = c.kinds.Find(self[0]) // its template has the warning
	}
	for _, variable := range slices.Sorted(maps.Keys(o.With)) {
		var err error
		if variables[variable], err = c.kinds.Find(schema.FromAPIVersionAndKind(o.With[variable].APIVersion, o.With[variable].Kind)); err != nil {
			c.warn(place+".with."+variable, err.Error())
		}
	}
	c.expression(place+".done", o.Done, variables)
	for _, reason := range slices.Sorted(maps.Keys(o.Refused)) {
		c.expression(place+".refused."+reason, o.Refused[reason], variables)
	}
}

func (c *resourceChecker) expression(place, text string, variables map[string]*schemas.Kind) {
	faults, err := schemas.CheckExpression(text, variables)
	if err != nil {
		faults = append(faults, err.Error())
	}
	c.warn(place, faults...)
}
