package schemas

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &o.Object))
	return o
}

func served(t *testing.T) Kinds {
	crd, err := os.ReadFile("testdata/store.yaml")
	require.NoError(t, err)
	return Among([]*unstructured.Unstructured{parse(t, string(crd))})
}

func find(t *testing.T, apiVersion, name string) *Kind {
	kind, err := served(t).Find(schema.FromAPIVersionAndKind(apiVersion, name))
	require.NoError(t, err)
	return kind
}

// assertFault wants exactly one fault, or for an empty want none.
func assertFault(t *testing.T, want string, faults []string, input string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, faults, input)
	} else {
		assert.Equal(t, []string{want}, faults, input)
	}
}

func TestUnknownKinds(t *testing.T) {
	kinds := served(t)
	for _, c := range []struct {
		apiVersion, kind, want string
		guessed                bool
	}{
		{"example.test/v1", "Stor", `unknown kind "Stor" in "example.test/v1"; did you mean "Store"?`, true},
		{"example.test/v1", "Backup", `unknown kind "Backup"`, false},
		{"example.test/v1alpha1", "Store", `is not served in the apiVersion "example.test/v1alpha1"; did you mean "example.test/v1"?`, true},
		{"exmple.test/v1", "Store", `did you mean "example.test/v1"?`, true},
		{"v1", "StatefulSet", `did you mean "apps/v1"?`, false},
		{"other.test/v1", "Thing", "neither Kubernetes nor the manifests define", false},
	} {
		kind, err := kinds.Find(schema.FromAPIVersionAndKind(c.apiVersion, c.kind))
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, c.guessed, kind != nil, c.want)
	}
}

func TestObjects(t *testing.T) {
	store := find(t, "example.test/v1", "Store")
	for text, want := range map[string]string{
		"metadata: {name: a, labels: {a.b/c: d}, finalizers: [], creationTimestamp: null}":                      "",
		"spec: {size: null, ratio: 1, port: 80, embedded: {apiVersion: v1, kind: A, metadata: {name: a}}}":      "",
		"spec: {port: http, free: {a: {b: 1}}, any: {a: {b: 1}}, freeList: [{a: 1}], groups: {a.b: {size: 1}}}": "",
		"sepc: {}":                       `Store has no field "sepc"; did you mean "spec"?`,
		"metadata: {lables: {}}":         `Store has no field "metadata.lables"; did you mean "labels"?`,
		"spec: {sise: null}":             `Store has no field "spec.sise"; did you mean "size"?`,
		"spec: {users: [{namme: a}]}":    `Store has no field "spec.users[0].namme"; did you mean "name"?`,
		"spec: {groups: {a: {sise: 1}}}": `Store has no field "spec.groups.a.sise"; did you mean "size"?`,
		"spec: {free: {known: {b: 1}}}":  `Store has no field "spec.free.known.b"; did you mean "a"?`,
		"spec: {size: '3'}":              `"spec.size" of Store must be a whole number, not text`,
		"spec: {size: 9}":                `"spec.size" of Store should be less than or equal to 7`,
		"spec: {version: 8.1}":           `"spec.version" of Store must be text, not a number; put it in quotes`,
		"spec: {version: latest}":        `"spec.version" of Store should match '^\d'`,
		"spec: {port: true}":             `"spec.port" of Store must be a whole number or text, not true or false`,
		"spec: {users: a}":               `"spec.users" of Store must be a list, not text`,
		"spec: {mode: fast}":             `"spec.mode" of Store must be one of ["Fast" "Safe"]; did you mean "Fast"?`,
	} {
		assertFault(t, want, store.Check(parse(t, text), false), text)
	}
	assert.Equal(t, []string{`"spec.size" of Store is required`, `"spec.users[0].name" of Store is required`}, store.Check(parse(t, "spec: {users: [{}]}"), true))
	assert.Empty(t, find(t, "example.test/v2", "Store").Check(parse(t, "{spec: {a: 1}, b: [c]}"), true), "it has no schema")
}

func TestBuiltinKinds(t *testing.T) {
	pod := find(t, "v1", "Pod")
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: Pod, spec: {volumes: [{emptyDir: {sizeLimit: 1Gi}}], containers: [{resources: {limits: {cpu: 0.5}}, livenessProbe: {tcpSocket: {port: 80}}}]}}": "",
		"spec: {containers: [{imgae: a}]}": `Pod has no field "spec.containers[0].imgae"; did you mean "image"?`,
		"spec: {hostNetwork: 'true'}":      `"spec.hostNetwork" of Pod must be true or false, not text`,
	} {
		assertFault(t, want, pod.Check(parse(t, text), true), text)
	}
}

func TestExpressions(t *testing.T) {
	variables := map[string]*Kind{"self": find(t, "example.test/v1", "Store"), "free": find(t, "example.test/v2", "Store"), "secret": find(t, "v1", "Secret"), "unknown": nil}
	const (
		redy = `Store has no field "self.status.redy"; did you mean "ready"?`
		typ  = `Store has no field "self.status.conditions[].typ"; did you mean "type"?`
	)
	for expression, want := range map[string]string{
		`self == null || self.status.ready == members && self.kind == "Store" && self.metadata.labels["a/b"] == "c"`:                  "",
		`self.spec.free.a.b == 1 && self.spec.any.a.b && self.spec.freeList[0].a && free.status.a && unknown.a && has(secret.data.a)`: "",
		`self.spec.groups.all(name, self.spec.groups[name].size > 0 && name != "")`:                                                   "",
		`[{"a": 1}].exists(self, self.a == 1) && self.status.conditions.map(c, {"a": 1}).all(c, c.a == 1)`:                            "",
		`self.status.?phase.orValue("") == "" && self.spec.ratio == 1 && self.spec.port == 1 && self.status.phase != null`:            "",
		`self.status.redy > 0`:                                    redy,
		`has(self.status.redy)`:                                   redy,
		`self.?status.?redy.orValue(0) > 0`:                       redy,
		`self["status"][?"redy"].hasValue()`:                      redy,
		`self.?status.optMap(s, s.redy).hasValue()`:               redy,
		`size([{"a": true ? 1 : self.status.redy}]) > 0`:          redy,
		`self.status.conditions.exists(c, c.typ == "Ready")`:      typ,
		`self.status.conditions.exists_one(c, has(c.typ))`:        typ,
		`self.status.conditions.filter(c, true)[0].typ == "a"`:    typ,
		`self.status.?conditions.orValue([]).all(c, c.typ == "")`: typ,
		`self.metadata.genration > 0`:                             `Store has no field "self.metadata.genration"; did you mean "generation"?`,
		`self.spec.groups.all(n, self.spec.groups[n].sise > 0)`:   `Store has no field "self.spec.groups[].sise"; did you mean "size"?`,
		`has(secret.dta)`:                                         `Secret has no field "secret.dta"; did you mean "data"?`,
		`self.status.conditions.type == "a"`:                      `"self.status.conditions" of Store is a list, which has no field "type"; use exists() or an index`,
		`self.status.phase.name == "a"`:                           `"self.status.phase" of Store is text, which has no field "name"`,
		`self.status.conditions[0].status == true`:                `"self.status.conditions[].status" of Store is text, but is compared with true or false`,
		`self.status.phase in ["Failed", "Runnin"]`:               `"self.status.phase" of Store is never "Runnin", but one of ["Running" "Failed"]; did you mean "Running"?`,
	} {
		faults, err := CheckExpression(expression, variables)
		require.NoError(t, err)
		assertFault(t, want, faults, expression)
	}
}
