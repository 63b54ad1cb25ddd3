package draft

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	stateField     = regexp.MustCompile(`(?i)(phase|state|status|health|progress)$`)
	healthyPhrase  = regexp.MustCompile(`(?i)^[\w ]* (healthy|ready)( \w+)?$`)
	readyCondition = regexp.MustCompile(`^(All\w*|Cluster)?(Ready|Available)$`)
)

func (l *learner) resourceIn(state State) *unstructured.Unstructured {
	return state.find(l.shape.resource.GetKind(), DatabaseName)
}

// settledStatus returns an expression for what the status said whenever a database was up, or else what it said instead.
func (l *learner) settledStatus() (expression, instead string) {
	self := l.resourceIn(l.up[0].State)
	if self == nil {
		return "", ""
	}
	var candidates, states []string
	fields, _ := self.Object["status"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		at := status.child(step(key))
		if word, isText := fields[key].(string); isText && stateField.MatchString(key) {
			states = append(states, fmt.Sprintf("%s is %q", at, word))
			if upState.MatchString(word) || healthyPhrase.MatchString(word) && !strings.Contains(strings.ToLower(word), "not") {
				candidates = append(candidates, fmt.Sprintf("%s == %q", at.cel(), word))
			}
		}
	}
	for _, c := range kube.ConditionsOf(self) {
		if readyCondition.MatchString(c.Type) {
			candidates, states = append(candidates, conditionIn(c.Type)), append(states, fmt.Sprintf("the condition %s is %s", c.Type, c.Status))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if readyCount.MatchString(key) && l.count.large > 0 {
			candidates = append(candidates, status.child(step(key)).cel()+" >= members")
		}
	}
	// An operator that keeps failing may have written its status only by luck.
	if slices.ContainsFunc(l.up, func(s sized) bool { return s.Complaint != "" }) {
		candidates = nil
	}
	for _, candidate := range candidates {
		condition, err := subject.Operation{Done: candidate}.Condition()
		if err == nil && !slices.ContainsFunc(l.up, func(s sized) bool {
			holds, _ := condition.HoldsAmong(map[string]*unstructured.Unstructured{"self": l.resourceIn(s.State)}, subject.Size{Members: s.members})
			return !holds
		}) {
			return candidate, ""
		}
	}
	return "", l.first.general(strings.Join(states, ", and "))
}

// describeOperations writes the resource, its operations and the workloads as the experiments have them.
func (l *learner) describeOperations(all []drafted) error {
	resource, companions, err := l.shape.templates()
	if err != nil {
		return err
	}
	l.Database.Resource = subject.Template(resource)
	done := l.learnDone()
	l.Operations = map[string]subject.Operation{sdk.OpCreate: {Apply: withCompanions(companions), Done: done(">=")}, sdk.OpDelete: l.Operations[sdk.OpDelete]}
	if len(l.first.States) == 2 && l.resourceIn(l.first.state(2)) != nil {
		l.toDo("operations.delete", "%s", l.first.why(2, "the deleted resource did not go; its finalizer may wait for the database to answer (--real)"))
	}
	for _, d := range all {
		l.Workloads = append(l.Workloads, d.Workload)
		switch operation := d.Steps[1].Operation; operation {
		case sdk.OpDelete:
		case sdk.OpScale:
			if l.Operations[operation], err = l.shape.scale(done("==")); err != nil {
				return err
			}
		default:
			l.Operations[operation] = d.operation
		}
	}
	if len(all) > 0 {
		l.confirm("workloads", "the operator carried out %s", list(l.Workloads, func(w workload.Workload) string { return w.Name }))
	}
	return nil
}

// learnDone returns the expression that says when a database is up, given how to compare its ready pods with its members.
func (l *learner) learnDone() func(comparison string) string {
	const field = "operations.create"
	l.forget(readinessTopic)
	if l.options.Done != "" {
		return func(string) string { return strings.TrimSpace(l.options.Done) }
	}
	byStatus, instead := l.settledStatus()
	guessed, found := l.shape.findReadiness(l.shape.members)
	if byStatus != "" {
		l.confirm(field, "this held whenever a database had settled")
		byStatus = " &&\n" + byStatus
	} else {
		l.confirm(field, "with stand-ins the status is no sure sign that a database is up, so only its ready pods count; once settled, %s", cmp.Or(instead, "it named no state"))
		if found {
			l.guess(field, "with a real database, wait until %s", guessed.expression)
		}
	}
	return func(comparison string) string {
		if l.count.large == 0 {
			return "readyPods > 0" + byStatus
		}
		return "readyPods " + comparison + " members" + byStatus
	}
}
