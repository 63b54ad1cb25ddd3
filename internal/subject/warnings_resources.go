package subject

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject/schemas"
	"github.com/assay/assay/scenarios/sdk"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		if !w.budget.exhausted() { // one warning says so
			c.operation(name, w.Operations[name])
		}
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

// These have the form of a run's values, since a schema tells a name from a number, and may have patterns.
var (
	likelyStore = Store{
		Name: "store", Endpoint: "http://s3.companion.svc.cluster.local:8333", Bucket: "backups", Region: "us-east-1",
		AccessKeyID: "access-key-id", SecretAccessKey: "secret-access-key",
	}
	likelyParams = map[string]string{
		"binding": "app", "backup": "backup", "restore": "restore", "plan": "plan", "seconds": "10", "keep": "2",
		"previousUID": "9b72c05b-86a9-4ded-b7b8-51ab786484f6", "password": "sample",
		"cpu": "60m", "version": "8.0", "size": "2Gi",
		"rootDomain": "db.example.test", "server": "192.0.2.1:53", "zone": "example.test", "keyName": "key", "keySecret": "c2FtcGxlIG9mIGEga2V5",
	}
)

// likelyValues returns the values that scenarios and workloads may give an operation.
func (s *Subject) likelyValues(operation string) (all []Values) {
	base := Values{Namespace: "namespace", Companion: "companion", Name: "db", Serial: 1, Images: map[string]string{}}
	for role := range s.Images {
		base.Images[role] = "registry.example.test/image@sha256:" + strings.Repeat("a", 64)
	}
	for _, w := range s.Workloads {
		for i, step := range w.Steps {
			if v := base; step.Operation == operation {
				v.Members, v.Params = w.Members(i+1), step.Params
				all = append(all, v)
			}
		}
	}
	use, builtin := s.builtin(operation)
	if !builtin {
		return all
	}
	stores := []Store{likelyStore}
	if !use.NeedsStore {
		stores = append(stores, Store{})
	}
	base.Params = likelyParams
	for _, base.Members = range s.sizesInUse() {
		for _, base.Store = range stores {
			for _, policies := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
				base.DeleteVolumes, base.DeleteBackups = policies[0], policies[1]
				all = append(all, base)
			}
		}
	}
	return all
}

// sizesInUse are those of the scenarios that the profile can run.
func (s *Subject) sizesInUse() []int {
	sizes := []int{1, 3}
	if _, scales := s.Operations[sdk.OpScale]; scales && s.NoData() == nil {
		if sizes = append(sizes, s.Sizes...); len(s.Sizes) == 0 {
			sizes = append(sizes, catalog.DefaultSizes()...)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// choices names the values on which a template may branch.
func (v Values) choices() string {
	return fmt.Sprintf(".Members %d, .DeleteVolumes %t, .DeleteBackups %t and .Store.Name %q", v.Members, v.DeleteVolumes, v.DeleteBackups, v.Store.Name)
}
