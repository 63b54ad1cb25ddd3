package draft

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/testkit/fuzztest"
)

// inputs copies testdata into the current folder, with each old text replaced by the one after it.
func inputs(t *testing.T, oldNew ...string) Options {
	var texts [2]string
	for i, name := range []string{"install.yaml", "sample.yaml"} {
		data, err := os.ReadFile(filepath.Join(testdata, name))
		require.NoError(t, err)
		texts[i] = string(data)
	}
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(t, texts[0]+texts[1], oldNew[i])
	}
	t.Chdir(t.TempDir())
	edit := strings.NewReplacer(oldNew...).Replace
	require.NoError(t, os.WriteFile("install.yaml", []byte(edit(texts[0])), 0o600))
	require.NoError(t, os.WriteFile("sample.yaml", []byte(edit(texts[1])), 0o600))
	return Options{Manifests: []string{"install.yaml"}, Sample: "sample.yaml", Out: "profiles/larder.yaml"}
}

var testdata, _ = filepath.Abs("testdata")

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func save(d *Draft, replace bool) error {
	if _, err := d.Load(replace); err != nil {
		return err
	}
	return d.Write(replace)
}

// written returns the profile as a run loads it, and all the notes.
func written(t *testing.T, o Options) (*subject.Subject, string) {
	d, err := New(o)
	require.NoError(t, err)
	require.NoError(t, save(d, false))
	s, err := subject.Load(o.Out)
	require.NoError(t, err)
	require.Equal(t, catalog.NewestSuite, s.Suite)
	comments := strings.Join(strings.Fields(strings.ReplaceAll(string(s.Files[0].Data), "#", "")), " ")
	for _, note := range append(d.Guesses, d.ToDo...) {
		require.Contains(t, comments, note.Text, "each note is in the file too")
	}
	return s, fmt.Sprint("guessed ", d.Guesses, " to do ", d.ToDo)
}

func rendered(t *testing.T, s *subject.Subject, template subject.Template) []*unstructured.Unstructured {
	objects, err := s.Objects(template, subject.Values{Name: "db", Namespace: "here", Members: 5, DeleteVolumes: true, StorageClass: "usual"})
	require.NoError(t, err)
	return objects
}

func parse(t *testing.T, text string) []*unstructured.Unstructured {
	objects, err := subject.ParseManifests([]byte(text))
	require.NoError(t, err)
	return objects
}

func TestAProfileFromManifestsAndASample(t *testing.T) {
	s, notes := written(t, inputs(t))
	require.Equal(t, subject.Install{
		Manifests: []string{"../install.yaml"}, Deployment: "larder-operator", Container: "manager", Namespaced: true,
		Env: map[string]subject.Template{"WATCH_NAMESPACE": "{{ .Namespace }}", "HELPER_IMAGE": "{{ .Images.operator }}"},
	}, s.Install)
	require.Equal(t, map[string]string{"operator": "registry.example.test/larder-operator:1.0"}, s.Images)
	require.True(t, s.StandIns)
	require.Equal(t, parse(t, `
apiVersion: example.test/v1
kind: Larder
metadata: {name: db, finalizers: [example.test/sweep]}
spec:
  replicas: 5
  engine: larder
  login: db-login
  peer: {namespace: here}
  banner: "{{ greeting }}\n\n  indented\n"
  storage: {storageClassName: usual, reclaimPolicy: Delete, size: 1Gi}
  backup: {storage: {deletionPolicy: Retain}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db-login}, stringData: {password: larder}}
`), rendered(t, s, s.Operations["create"].Apply))
	require.Equal(t, rendered(t, s, s.Database.Resource), rendered(t, s, s.Operations["delete"].Delete))
	require.Equal(t, parse(t, "{apiVersion: example.test/v1, kind: Larder, metadata: {name: db}, spec: {replicas: 5}}"), rendered(t, s, s.Operations["scale"].Patch))
	require.Regexp(t, `WATCH_NAMESPACE.*spec.replicas.*reclaimPolicy.*storageClassName \(fast\).*spec.login.*readyReplicas.* to do \[\]$`, notes)

	info, err := os.Stat("profiles/larder.yaml")
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077, "it holds a password")
}

func TestConfinement(t *testing.T) {
	const variable = `{name: WATCH_NAMESPACE, value: ""}`
	for name, c := range map[string]struct {
		edits []string
		env   string
		want  string
	}{
		"its own namespace": {edits: []string{`value: ""}`, "valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}"}, want: "true [] beside"},
		"a joined flag":     {edits: []string{variable, "{name: A}", "--verbose", "--namespace=a, -v"}, want: "true [--namespace={{ .Namespace }} -v]"},
		"a flag and value":  {edits: []string{variable, "{name: A}", "--verbose", "--watch-namespaces, a"}, want: "true [--watch-namespaces {{ .Namespace }}]"},
		"not its lease's":   {edits: []string{variable, "{name: POD_NAMESPACE}", "--verbose", "--leader-election-namespace=a"}, want: "false []"},
		"an unusual name":   {edits: []string{variable, "{name: LARDER_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}"}, want: "false [] beside"},
		"the user's word":   {env: "SCOPE", want: "true [] SCOPE"},
	} {
		t.Run(name, func(t *testing.T) {
			o := inputs(t, c.edits...)
			o.NamespaceEnv = c.env
			s, notes := written(t, o)
			got := fmt.Sprint(s.Install.Namespaced, s.Install.Args)
			for name, value := range s.Install.Env {
				if value == "{{ .Namespace }}" {
					got += " " + name
				}
			}
			if s.Install.ShareNamespace {
				got += " beside"
			}
			require.Equal(t, c.want, got)
			require.Equal(t, !s.Install.Namespaced, strings.Contains(notes, "take turns"))
		})
	}
}

// TestDone judges the derived expressions on a resource at generation 2 with 3 members, and no ready pod.
func TestDone(t *testing.T) {
	const count, columns, conditions = "{readyReplicas: {type: integer}}", "additionalPrinterColumns: []", "{conditions: {type: array}}"
	for name, c := range map[string]struct {
		edits           []string
		up, down, stale string
	}{
		"a ready count": {up: "{readyReplicas: 3}", down: "{readyReplicas: 2}"},
		"a condition in a column": {
			edits: []string{count, conditions, columns, `additionalPrinterColumns: [{jsonPath: '.status.conditions[?(@.type=="AllReady")].status'}]`},
			up:    "{conditions: [{type: AllReady, status: 'True'}]}", down: "{conditions: [{type: AllReady, status: 'False'}, {type: Ready, status: 'True'}]}",
		},
		"conditions and a generation": {
			edits: []string{count, "{conditions: {type: array}, observedGeneration: {type: integer}}"},
			up:    "{observedGeneration: 2, conditions: [{type: Ready, status: 'True'}]}", down: "{observedGeneration: 2, conditions: []}",
			stale: "{observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}",
		},
		"listed phases": {edits: []string{count, "{phase: {type: string, enum: [NotReady, Online]}}"}, up: "{phase: Online}", down: "{phase: NotReady}"},
		"a phase and a count": {
			edits: []string{count, "{phase: {type: string}, currentMembers: {type: integer}}"},
			up:    "{phase: Running, currentMembers: 3}", down: "{phase: NotReady, currentMembers: 3}", stale: "{phase: Running, currentMembers: 5}",
		},
		"a column alone, and the scale subresource": {
			edits: []string{count, "{}", columns, "additionalPrinterColumns: [{jsonPath: .status.state, type: string}]",
				"{status: {}}", "{scale: {specReplicasPath: .spec.shelves, statusReplicasPath: .status.built}}"},
			up: "{state: ready, built: 4}", down: "{state: initializing, built: 4}", stale: "{state: ready, built: 3}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := written(t, inputs(t, c.edits...))
			holds := func(operation, status string) bool {
				done, err := s.Operations[operation].Condition()
				require.NoError(t, err)
				self := parse(t, "{apiVersion: a/v1, kind: A, metadata: {name: a, generation: 2}, spec: {replicas: 3, shelves: 4}, status: "+status+"}")[0]
				held, _ := done.HoldsAmong(map[string]*unstructured.Unstructured{"self": self}, subject.Size{Members: 3})
				return held
			}
			for _, operation := range []string{"create", "scale"} {
				require.True(t, holds(operation, c.up), operation)
				require.False(t, holds(operation, c.down), operation)
				require.False(t, holds(operation, "{}"), operation)
			}
			if c.stale != "" {
				require.False(t, holds("scale", c.stale))
			}
		})
	}
}

func TestWhatTheInputsDoNotSay(t *testing.T) {
	o := inputs(t, "{readyReplicas: {type: integer}}", "{}", "{replicas: {type: integer}}", "{}", "replicas: 2", "tlsSecretName: other",
		"image: registry.example.test/larder-operator:1.0", "image: controller:latest", "serviceAccountName: keeper", "serviceAccountName: cook",
		"status: {readyReplicas: 2}", "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: fill}}")
	s, notes := written(t, o)
	require.NotContains(t, s.Operations, "scale")
	require.Equal(t, "readyPods > 0\n", s.Operations["create"].Done)
	require.Regexp(t, `to do .*ServiceAccount cook.*placeholder.*--members.*Secret of spec.tlsSecretName.*Job fill: left out.*--done`, notes)
}

func TestMembersInAList(t *testing.T) {
	s, _ := written(t, inputs(t, "{replicas: {type: integer}}", "{}", "replicas: 2", "sets: [{name: a, size: 2}]\n  router: {pool: {size: 9}}"))
	spec := rendered(t, s, s.Operations["scale"].Apply)[0].Object["spec"].(map[string]any)
	require.Equal(t, []any{map[string]any{"name": "a", "size": int64(5)}}, spec["sets"], "a merge patch would lose the name")
	require.Equal(t, map[string]any{"pool": map[string]any{"size": int64(9)}}, spec["router"])
}

func TestMembersThatOnlyTheCRDNames(t *testing.T) {
	s, _ := written(t, inputs(t, "replicas: 2", "sets: [{name: a}]",
		"{replicas: {type: integer}}", "{sets: {type: array, items: {type: object, properties: {numberOfInstances: {type: integer}}}}}"))
	require.EqualValues(t, 5, parsePath("spec.sets[0].numberOfInstances").get(rendered(t, s, s.Database.Resource)[0].Object))
}

func TestAWebhookGetsItsCertificate(t *testing.T) {
	s, _ := written(t, inputs(t, "apiVersion: apps/v1", "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}}\n---\napiVersion: apps/v1"))
	require.Equal(t, []string{"serving"}, s.Install.ServingSecrets)
}

func TestFlagsSettleDoubts(t *testing.T) {
	const deployment, container = "apiVersion: apps/v1", "        - name: manager"
	for flag, c := range map[string]struct {
		edits  []string
		settle func(*Options, string)
		answer string
	}{
		"--deployment": {
			[]string{deployment, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: other-operator}}\n---\n" + deployment},
			func(o *Options, s string) { o.Deployment = s }, "larder-operator",
		},
		"--container": {[]string{container, "        - {name: controller, image: a/b}\n" + container}, func(o *Options, s string) { o.Container = s }, "manager"},
		"--members":   {[]string{"replicas: 2", "replicas: 2\n  nodes: 3"}, func(o *Options, s string) { o.Members = s }, ".spec.nodes"},
		"--resource": {
			[]string{"status: {readyReplicas: 2}", "---\n{apiVersion: example.test/v1, kind: Larder, metadata: {name: second}}"},
			func(o *Options, s string) { o.Resource = s }, "larder/second",
		},
	} {
		t.Run(flag, func(t *testing.T) {
			o := inputs(t, c.edits...)
			_, err := New(o)
			require.ErrorContains(t, err, "name it with "+flag)
			c.settle(&o, "spec.misspelt")
			_, err = New(o)
			require.ErrorContains(t, err, flag+" spec.misspelt: ")
			c.settle(&o, c.answer)
			written(t, o)
		})
	}
}

func TestInputsThatCannotWork(t *testing.T) {
	for want, edits := range map[string][]string{
		"the manifests have no Deployment":                   {"kind: Deployment", "kind: StatefulSet"},
		"no CRD in the manifests defines Secret of v1, Lard": {"group: example.test", "group: other.test"},
		"its CRD serves only [v2]":                           {"name: v1", "name: v2"},
		"is cluster-wide":                                    {"scope: Namespaced", "scope: Cluster"},
		"ServiceAccount keeper is in install.yaml and again": {"apiVersion: apps/v1", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: keeper}}\n---\napiVersion: apps/v1"},
		"every scenario would then install":                  {"apiVersion: apps/v1", "{apiVersion: example.test/v1, kind: Larder, metadata: {name: a}}\n---\napiVersion: apps/v1"},
	} {
		_, err := New(inputs(t, edits...))
		require.ErrorContains(t, err, want)
	}
}

func TestNothingIsOverwrittenUnasked(t *testing.T) {
	o := inputs(t)
	o.Manifests, o.Out = []string{"."}, "profile.yaml"
	write := func(replace bool) error {
		d, err := New(o)
		require.NoError(t, err)
		return save(d, replace)
	}
	content := func() string {
		data, err := os.ReadFile(o.Out)
		require.NoError(t, err)
		return string(data)
	}
	require.NoError(t, os.WriteFile(o.Out, []byte("mine"), 0o600))
	require.ErrorContains(t, write(false), "--force")
	require.Equal(t, "mine", content())
	require.NoError(t, write(true))
	require.Contains(t, content(), "manifests:\n    - install.yaml\n  deployment", "neither the sample nor the profile is a manifest")

	o.Manifests = []string{"install.yaml"}
	for _, o.Out = range []string{"./sample.yaml", "./install.yaml"} {
		require.ErrorContains(t, write(true), "one of the inputs")
	}

	o = inputs(t, "stringData: {password: larder}", "data: {password: not base64}")
	require.ErrorContains(t, write(false), "the Secret")
	require.NoDirExists(t, "profiles")
}

// FuzzSample holds any sample to a refusal or a profile that loads.
func FuzzSample(f *testing.F) {
	sample, err := os.ReadFile(filepath.Join(testdata, "sample.yaml"))
	require.NoError(f, err)
	fuzztest.Run(f, [][]byte{sample}, func(t *testing.T, data []byte) {
		dir := t.TempDir()
		o := Options{Manifests: []string{filepath.Join(testdata, "install.yaml")}, Sample: filepath.Join(dir, "db.yaml"), Out: filepath.Join(dir, "profile.yaml")}
		require.NoError(t, os.WriteFile(o.Sample, data, 0o600))
		d, err := New(o)
		if err == nil {
			err = save(d, false)
		}
		if err != nil {
			require.NoFileExists(t, o.Out)
			return
		}
		s, err := subject.Load(o.Out)
		require.NoError(t, err)
		require.Equal(t, "db", rendered(t, s, s.Operations["create"].Apply)[0].GetName())
	})
}
