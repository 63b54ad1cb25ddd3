package draft

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// DatabaseName is that of each experiment's database. No other word has it as a part.
const DatabaseName = "dbxq"

// Lab gets a cluster that is fit for a subject, and gives use a way to make experiments on it.
type Lab func(ctx context.Context, s *subject.Subject, use func(context.Context, Watch) error) error

// Watch makes an experiment with an operator of its own. Its error is the lab's, and never the operator's.
type Watch func(context.Context, Experiment) (Seen, error)

// Experiment is a series of requests, each of which is made once the last has had its effect.
type Experiment struct {
	Title   string
	Subject *subject.Subject
	Steps   []workload.Step
	// KeepVolumes leaves .DeleteVolumes false.
	KeepVolumes bool
	// Quiet is how long nothing must change before a step is taken to be over.
	Quiet time.Duration
	// Enough, if set, says that the states so far make the other steps pointless.
	Enough func([]State) bool
}

// Seen is what came of an experiment. Its texts hold no secret.
type Seen struct {
	// Namespace was the database's, and Home the operator's.
	Namespace, Home string
	// Watched are the namespaces in which the operator read its resources. The empty one is all of them.
	Watched []string
	// States are those that the steps left, and Stopped is why the next step was not taken.
	States  []State
	Stopped string
	// Missing are the kinds that the operator kept asking for in vain, and Forbidden the requests that it had no right to.
	Missing   []schema.GroupVersionKind
	Forbidden []string
	// Pause is the longest time between two changes of one step, during which no pod was starting or ending.
	Pause time.Duration
}

// State is the lasting objects of a database. Its Secrets have their keys, and no values.
type State struct {
	Objects []*unstructured.Unstructured
	// Complaint is the error that the operator logged most often in the step.
	Complaint string
}

func (s State) pods() []*unstructured.Unstructured {
	return filter(ofKind(s.Objects, "Pod"), func(pod *unstructured.Unstructured) bool { return pod.GetDeletionTimestamp() == nil })
}

func (s State) claims() []*unstructured.Unstructured {
	return ofKind(s.Objects, "PersistentVolumeClaim")
}

// find returns the object that is of another's kind and name, or nil.
func (s State) find(kind, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(s.Objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name }); i >= 0 {
		return s.Objects[i]
	}
	return nil
}

// state returns what the nth step left, counted from 1, which is nothing if it was not taken.
func (s Seen) state(n int) State {
	if n > len(s.States) {
		return State{}
	}
	return s.States[n-1]
}

// why says why the nth step had no effect: it was refused, or what did not happen and what the operator logged.
func (s Seen) why(n int, lacking string) string {
	switch {
	case n > len(s.States) && s.Stopped != "":
		return s.general(s.Stopped)
	case s.state(n).Complaint != "":
		return lacking + "; " + s.general(s.state(n).Complaint)
	}
	return lacking
}

// general puts words in place of the experiment's own names.
func (s Seen) general(text string) string {
	if s.Namespace != "" {
		text = strings.ReplaceAll(text, s.Namespace, "NAMESPACE")
	}
	return strings.ReplaceAll(text, DatabaseName, "NAME")
}

// template returns an object's name, or a label's value, for any database.
func (s Seen) template(name string) subject.Template {
	return subject.Template(strings.NewReplacer(s.Namespace, theNamespace, DatabaseName, "{{ .Name }}").Replace(escape(name)))
}

// experiment returns one on the resource in a shape. Its operations apply the whole resource.
func (l *learner) experiment(title string, in shape, steps ...workload.Step) (Experiment, error) {
	resource, companions, err := in.templates()
	s := *l.base
	s.Database, s.Workloads = subject.Database{Resource: subject.Template(resource)}, nil
	s.Install.Env = maps.Clone(s.Install.Env)
	s.Operations = map[string]subject.Operation{
		sdk.OpCreate: {Apply: withCompanions(companions), Done: "true"},
		sdk.OpDelete: {Delete: theResource, Done: "true"},
		opChange:     {Apply: theResource, Done: "true"},
	}
	return Experiment{Title: title, Subject: &s, Steps: steps, Quiet: l.quiet}, err
}

const opChange = "change"

func create(members int) workload.Step {
	return workload.Step{Operation: sdk.OpCreate, Members: members}
}

// trial is an experiment, and what to conclude from it.
type trial struct {
	title       string
	shape       shape
	steps       []workload.Step
	keepVolumes bool
	enough      func([]State) bool
	conclude    func(Seen)
}

// sideBySide is how many experiments run at once. They mostly wait.
const sideBySide = 5

// run makes the experiments, and then draws their conclusions in order.
func (l *learner) run(ctx context.Context, trials ...trial) error {
	seen := make([]Seen, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); l.base.Install.TrialsSideBySide() {
		group.SetLimit(sideBySide)
	}
	for i, t := range trials {
		group.Go(func() error {
			e, err := l.experiment(t.title, t.shape, t.steps...)
			if e.KeepVolumes, e.Enough = t.keepVolumes, t.enough; err == nil {
				seen[i], err = l.watch(ctx, e)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, t := range trials {
		l.pause = max(l.pause, seen[i].Pause)
		t.conclude(seen[i])
	}
	return nil
}

// see makes one experiment.
func (l *learner) see(ctx context.Context, title string, in shape, steps ...workload.Step) (seen Seen, err error) {
	err = l.run(ctx, trial{title: title, shape: in, steps: steps, conclude: func(s Seen) { seen = s },
		enough: func(states []State) bool { return len(states[0].pods()) == 0 }})
	return seen, err
}
