package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios/sdk"
)

const theResource = `{{ template "resource" . }}`

func (d *Draft) describeDatabase(s *sample) (err error) {
	d.shape.sample = s
	if d.about(size, func() { d.shape.members, err = d.findMembers(s) }); err != nil {
		return err
	}
	d.shape.portable = d.generalise(s)
	resource, companions, err := d.shape.templates()
	if err != nil {
		return err
	}
	d.Database.Resource = subject.Template(resource)
	d.hasSecrets = len(ofKind(s.companions, "Secret")) > 0
	if len(s.leftOut) > 0 {
		d.toDo("operations.create", "the sample's %s: left out; add what the database needs", list(s.leftOut, describe))
	}

	d.about(readinessTopic, func() { err = d.guessOperations(companions) })
	return err
}

func (d *Draft) guessOperations(companions []string) error {
	s, members := d.shape.sample, d.shape.members
	up, err := d.readiness(s, members)
	if err != nil {
		return err
	}
	d.Operations[sdk.OpCreate] = subject.Operation{Apply: withCompanions(companions), Done: d.orPods(">=", members, up.expression)}
	d.Operations[sdk.OpDelete] = subject.Operation{Delete: theResource, Done: "self == null"}
	if members == nil {
		return nil
	}
	return d.describeScale(s, members, up)
}

func (d *Draft) readiness(s *sample, members path) (readiness, error) {
	if d.options.Done != "" {
		if _, err := (subject.Operation{Done: d.options.Done}).Condition(); err != nil {
			return readiness{}, fmt.Errorf("--done: %w", err)
		}
		return readiness{expression: strings.TrimSpace(d.options.Done)}, nil
	}
	up, found := s.findReadiness(members)
	if found {
		d.guess("operations.create", "a database is up when %s, or when its stand-ins are ready, of which the operator may never say so (--done)", up.basis)
	} else {
		d.toDo("operations.create", "the CRD does not show how the resource says that it is up, so only ready pods whose names start with its own count (--done)")
	}
	return up, nil
}

// orPods also accepts ready pods, since an operator that asks its database gets no answer from a stand-in.
func (d *Draft) orPods(comparison string, members path, byStatus string) string {
	pods := "readyPods " + comparison + " members"
	if members == nil {
		pods = "readyPods > 0"
	}
	switch {
	case d.options.Done != "":
		return byStatus
	case byStatus == "":
		return pods
	}
	return pods + " ||\n" + byStatus
}

func (d *Draft) describeScale(s *sample, members path, up readiness) (err error) {
	terms := s.freshness(members, up)
	if len(terms) == 0 && !up.counts && up.expression != "" {
		d.toDo("operations.scale", "the status has neither observedGeneration nor a count of members, so done may hold before the operator has begun")
	}
	if d.options.Done != "" && len(terms) > 0 {
		up.expression = "(" + up.expression + ")"
	}
	if up.expression != "" {
		up.expression = strings.Join(append(terms, up.expression), " &&\n")
	}
	d.Operations[sdk.OpScale], err = d.shape.scale(d.orPods("==", members, up.expression))
	return err
}

// scale returns the operation that changes the number of members.
func (s shape) scale(done string) (subject.Operation, error) {
	if slices.ContainsFunc(s.members, step.isIndex) {
		return subject.Operation{Apply: theResource, Done: done}, nil // a merge patch would replace the whole list
	}
	patch := map[string]any{"apiVersion": s.resource.GetAPIVersion(), "kind": s.resource.GetKind(), "metadata": map[string]any{"name": markName}}
	s.members.set(patch, markMembers)
	text, err := template(patch)
	return subject.Operation{Patch: subject.Template(text), Done: done}, err
}
