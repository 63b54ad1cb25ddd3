package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// larder says what the experiments on an imagined operator show. The test of a real one is TestInit, in e2e/qualify.
type larder struct {
	t *testing.T
	// ownNamespace, oldAPI, oddOnly, neverShrinks, failing and oneSize are its peculiarities.
	ownNamespace, oldAPI, oddOnly, neverShrinks, failing, oneSize bool
}

const larderSample = `
apiVersion: example.test/v1
kind: Larder
metadata:
  name: larder
#  finalizers: [delete-larder-pvc]
spec:
  nodes: 9
  racks:
    - numberOfInstances: 3
      referee: {enabled: false}
  storage: {size: 1Gi}
  audit: {enabled: true}
  colours: {enabled: true}
`

func (o larder) lab(ctx context.Context, _ *subject.Subject, use func(context.Context, Watch) error) error {
	return use(ctx, o.watch)
}

func (o larder) watch(_ context.Context, e Experiment) (Seen, error) {
	seen := Seen{Namespace: "ns", Home: "ns-op", Watched: []string{""}, Pause: 8 * time.Second}
	if e.Subject.Install.ShareNamespace {
		seen.Home = "ns"
	}
	if o.ownNamespace {
		seen.Watched = []string{seen.Home}
	}
	if o.oldAPI && e.Subject.Kubernetes != "1.24" {
		seen.Missing = []schema.GroupVersionKind{schema.FromAPIVersionAndKind("policy/v1beta1", "PodDisruptionBudget")}
	}
	var state State
	for n, step := range e.Steps {
		if !slices.ContainsFunc(seen.Watched, seen.covers) || n > 0 && e.Enough != nil && e.Enough(seen.States) {
			break
		}
		values := subject.Values{Name: DatabaseName, Members: workload.Workload{Steps: e.Steps}.Members(n + 1), DeleteVolumes: !e.KeepVolumes, Params: step.Params}
		objects, err := e.Subject.Objects(e.Subject.Database.Resource, values)
		if err != nil {
			return seen, err
		}
		if step.Operation != sdk.OpDelete {
			state = o.reconcile(objects[0], state)
		} else if state = (State{Objects: state.claims()}); len(objects[0].GetFinalizers()) > 0 {
			state = State{}
		}
		seen.States = append(seen.States, state)
	}
	return seen, nil
}

func (o larder) reconcile(self *unstructured.Unstructured, before State) (state State) {
	get := func(text string) any { return parsePath(text).get(self.Object) }
	add := func(text string, args ...any) {
		state.Objects = append(state.Objects, parse(o.t, fmt.Sprintf(text, args...))...)
	}
	size := int(get("spec.racks[0].numberOfInstances").(int64))
	if get("spec.racks[0].referee.enabled") == true && size%2 == 0 {
		add("{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s-referee}}", DatabaseName)
	} else if o.oddOnly {
		size = max(3, size|1)
	}
	if o.oneSize && (size != 3 || get("spec.nodes").(int64) < 3) {
		return State{Complaint: "too few"}
	}
	if o.neverShrinks {
		size = max(size, len(before.claims()))
	}
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: x-%[1]s-%[2]s%[3]d, namespace: ns, labels: {app: larder, of: %[1]s, role: %[2]s}},
  spec: {volumes: [%[4]s]}, status: {conditions: [{type: Ready, status: "True"}]}}`
	add(pod, DatabaseName, "door", 0, "")
	for i := range size {
		add(pod, DatabaseName, "shelf", i, fmt.Sprintf("{persistentVolumeClaim: {claimName: data-%s-%d}}", DatabaseName, i))
		add("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-%s-%d}, spec: {resources: {requests: {storage: %s}}}}", DatabaseName, i, get("spec.storage.size"))
	}
	add("{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}, spec: {template: {spec: {containers: [{args: [--audit=%v]}]}}}}", DatabaseName, get("spec.audit.enabled"))
	add("{apiVersion: v1, kind: Secret, metadata: {name: %s-login}, data: {username: '', password: '', ca.crt: ''}}", DatabaseName)
	add("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: LoadBalancer, ports: [{port: 7}]}}", DatabaseName)
	self.Object["status"] = map[string]any{"status": "Completed"}
	if state.Objects = append(state.Objects, self); o.failing {
		state.Complaint = "connection refused"
	}
	return state
}

func draftOfLarder(t *testing.T) (*Draft, *subject.Subject) {
	o := inputs(t, "{replicas: {type: integer}}", "{}", "{readyReplicas: {type: integer}}", "{status: {type: string}}")
	write(t, o.Sample, larderSample)
	o.WillConfirm = true
	d, err := New(o)
	require.NoError(t, err)
	base, err := d.Load(false)
	require.NoError(t, err)
	return d, base
}

func confirmed(t *testing.T, o larder) (*subject.Subject, Notes) {
	o.t = t
	d, base := draftOfLarder(t)
	require.NoError(t, d.Confirm(t.Context(), base, o.lab))
	require.NoError(t, save(d, false))
	s, err := subject.Load(d.options.Out)
	require.NoError(t, err)
	require.Empty(t, s.Warnings())
	return s, d.Notes
}

func stepsOf(s *subject.Subject) (all []string) {
	for _, w := range s.Workloads {
		all = append(all, fmt.Sprint(w.Name, w.Steps))
	}
	return all
}

func TestWhatAnOperatorDoesOverridesTheGuesses(t *testing.T) {
	s, notes := confirmed(t, larder{ownNamespace: true, oldAPI: true, oddOnly: true})
	require.Equal(t, "1.24", s.Kubernetes)
	require.ErrorContains(t, s.Unserved("1.34"), "--kubernetes 1.24 does")
	require.True(t, s.Install.ShareNamespace && s.Install.Namespaced && !s.Install.ParallelTrials)
	require.Equal(t, &subject.Members{Selector: "of={{ .Name }},role=shelf"}, s.Database.Members)
	require.Equal(t, "10s", s.LongestPause)
	require.Equal(t, "readyPods >= members &&\nself.status.status == \"Completed\"\n", s.Operations["create"].Done)

	resource := rendered(t, s, s.Database.Resource)[0]
	require.Equal(t, []string{"delete-larder-pvc"}, resource.GetFinalizers())
	require.True(t, s.DeletesVolumes())
	require.EqualValues(t, 5, parsePath("spec.racks[0].numberOfInstances").get(resource.Object))
	require.EqualValues(t, 9, parsePath("spec.nodes").get(resource.Object), "the likelier name did not change the count")

	require.Equal(t, []string{
		"recreate[create members=3 delete create]",
		"resize[create members=5 scale members=3 scale members=5]",
		"referee[create members=2 referee=true switch-referee referee=false switch-referee referee=true]",
		"grow[create members=3 grow-storage storage=2Gi]",
		"audit[create members=3 audit=true switch-audit audit=false switch-audit audit=true]",
	}, stepsOf(s))
	require.Equal(t, []Note{{"workloads", "colours: turning spec.colours.enabled off changed nothing"}}, notes.Dropped)
	require.Regexp(t, `-login \(password, username\).*-login \(ca.crt\).*\{\{ .Name }} \(7\)`, fmt.Sprint(notes.Guesses))
	require.NotContains(t, fmt.Sprint(notes.Guesses), "--members")
	require.Contains(t, fmt.Sprint(notes.Lacking), "the Service NAME gets no external address")
}

func TestADraftedStepIsDoneOnlyOnceTheOperatorHasActed(t *testing.T) {
	o := larder{t: t, oddOnly: true}
	s, _ := confirmed(t, o)
	for _, w := range s.Workloads[2:] {
		var before State
		for n, step := range w.Steps {
			values := subject.Values{Name: DatabaseName, Members: w.Members(n + 1), Params: step.Params}
			self, err := s.Objects(s.Database.Resource, values)
			require.NoError(t, err)
			done := func(state State) bool {
				objects := map[string]*unstructured.Unstructured{"self": self[0]}
				for name, reference := range s.Operations[step.Operation].With {
					referred, err := s.Referred(reference, values)
					require.NoError(t, err)
					objects[name] = state.find(referred.GetKind(), referred.GetName())
				}
				condition, err := s.Operations[step.Operation].Condition()
				require.NoError(t, err)
				holds, _ := condition.HoldsAmong(objects, subject.Size{Members: values.Members, ReadyPods: values.Members})
				return holds
			}
			after := o.reconcile(self[0], before)
			require.True(t, done(after), step)
			require.True(t, n == 0 || !done(before), step)
			before = after
		}
	}
}

func TestARefusedStepIsDropped(t *testing.T) {
	s, notes := confirmed(t, larder{neverShrinks: true, failing: true})
	require.Contains(t, stepsOf(s), "resize[create members=1 scale members=3]")
	require.Contains(t, notes.Dropped, Note{"workloads", "resize: the step down; asked for a size of 1 in place of 3, the operator kept 3; connection refused"})
	require.Equal(t, "readyPods >= members\n", s.Operations["create"].Done, "an operator that keeps failing may not write its status")
	require.True(t, s.Install.ParallelTrials && !s.Install.Namespaced, "it watched all namespaces, whatever its variable said")
}

func TestASizeThatTheOperatorRefusesIsNeverAskedFor(t *testing.T) {
	s, _ := confirmed(t, larder{oneSize: true})
	require.NotContains(t, s.Database.Resource, ".Members")
	require.Equal(t, "readyPods > 0 &&\nself.status.status == \"Completed\"\n", s.Operations["create"].Done)
}

func TestAFeatureIsNamedWithoutItsSwitchWord(t *testing.T) {
	for field, want := range map[string]string{"disableDefaultQueries": "DefaultQueries", "enabled": "", "graphEnabled": "graph", "enable_dump": "_dump"} {
		require.Equal(t, want, switchWord.ReplaceAllString(field, ""))
	}
}

func TestALabThatFailsLeavesTheDraftAsItWas(t *testing.T) {
	d, base := draftOfLarder(t)
	before, err := d.text()
	require.NoError(t, err)
	require.ErrorContains(t, d.Confirm(t.Context(), base, func(ctx context.Context, _ *subject.Subject, use func(context.Context, Watch) error) error {
		return use(ctx, func(ctx context.Context, e Experiment) (Seen, error) {
			if strings.HasPrefix(e.Title, "scale") {
				return Seen{}, errors.New("the lab broke")
			}
			return larder{t: t, ownNamespace: true}.watch(ctx, e)
		})
	}), "the lab broke")
	after, err := d.text()
	require.NoError(t, err)
	require.Equal(t, before, after)

	require.NoError(t, d.Unconfirmed("the lab broke"))
	after, err = d.text()
	require.NoError(t, err)
	require.Contains(t, after, "# Nothing was confirmed: the lab broke")
}

func TestASettingThatTheSampleLacksIsLeftOutUntilItIsAskedFor(t *testing.T) {
	d, base := draftOfLarder(t)
	in := d.shape.with(parameter(parsePath("spec.racks[0].alarm.loud.enabled"), "alarm"))
	require.False(t, in.fits(parameter(parsePath("spec.racks[0].alarm.silent"), "other")), "both would add the key alarm")
	text, _, err := in.templates()
	require.NoError(t, err)
	for want, params := range map[string]map[string]string{"<nil>": nil, "map[loud:map[enabled:true]]": {"alarm": "true"}} {
		objects, err := base.Objects(subject.Template(text), subject.Values{Name: "db", Members: 1, Params: params})
		require.NoError(t, err, text)
		require.Equal(t, want, fmt.Sprint(parsePath("spec.racks[0].alarm").get(objects[0].Object)))
		require.EqualValues(t, 3, parsePath("spec.racks[0].numberOfInstances").get(objects[0].Object))
	}
}
