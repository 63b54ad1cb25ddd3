package subject

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/subject/workload"
)

// OperationNames returns the names of the profile's operations, in order.
func (p Profile) OperationNames() []string { return slices.Sorted(maps.Keys(p.Operations)) }

// paramsInWorkloads returns the Params that the workloads give an operation, if any uses it.
func (p Profile) paramsInWorkloads(operation string) (params []string, used bool) {
	for _, w := range p.Workloads {
		for _, step := range w.Steps {
			if step.Operation == operation {
				params, used = slices.AppendSeq(params, maps.Keys(step.Params)), true
			}
		}
	}
	return params, used
}

func (v *validator) workloads() {
	for i, w := range v.Workloads {
		place := fmt.Sprintf("workloads[%d]", i)
		v.note(place, w.Validate(v.OperationNames()))
		if slices.ContainsFunc(v.Workloads[:i], func(other workload.Workload) bool { return other.Name == w.Name }) {
			v.note(place, fmt.Errorf("another is named %q too", w.Name))
		}
		v.note(place, v.TrySteps(w))
	}
}

// TrySteps reports the steps whose templates cannot be rendered, such as for want of a parameter.
func (s *Subject) TrySteps(w workload.Workload) error {
	var errs []error
	for i, step := range w.Steps {
		o := s.Operations[step.Operation]
		values := Values{
			Namespace: "namespace", Companion: "companion", Images: s.Images, Name: "name", Members: w.Members(i + 1), Serial: 1, Params: step.Params,
		}
		for _, t := range []Template{o.Apply, o.Patch, o.Delete} {
			if _, err := s.Objects(t, values); err != nil {
				errs = append(errs, fmt.Errorf("step %d, %s: %w", i+1, step, err))
			}
		}
	}
	return errors.Join(errs...)
}
