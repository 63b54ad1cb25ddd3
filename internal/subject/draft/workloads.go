package draft

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// weight orders the workloads, since an exploration begins with the first: by what the operator takes away in them.
type weight int

const (
	takesMembers weight = iota
	takesPods
	changesVolumes
	takesObjects
	changesFields
)

// drafted is a workload that the operator has carried out, with the operation that it adds to the profile, if any.
type drafted struct {
	workload.Workload
	weight    weight
	operation subject.Operation
}

func (l *learner) drop(name, why string) {
	l.Dropped = append(l.Dropped, Note{"workloads", name + ": " + why})
}

// learnWorkloads tries each workload that the resource suggests, and returns those that worked.
func (l *learner) learnWorkloads(ctx context.Context) (all []drafted, err error) {
	keep := func(d drafted, uses ...setting) {
		for _, one := range uses {
			if !l.shape.fits(one) {
				l.drop(d.Name, "its field is in a section that another workload adds")
				return
			}
			l.shape = l.shape.with(one)
		}
		all = append(all, d)
	}
	if l.count.small != 1 {
		keep(drafted{Workload: workload.Workload{Name: "recreate", Steps: []workload.Step{create(l.count.small), {Operation: sdk.OpDelete}, {Operation: sdk.OpCreate}}}})
	}
	err = l.run(ctx, slices.Concat(l.resizeTrials(keep), l.growTrials(keep), l.featureTrials(keep))...)
	if err == nil {
		err = l.run(ctx, l.again...)
	}
	slices.SortStableFunc(all, func(a, b drafted) int { return cmp.Compare(a.weight, b.weight) })
	return all, err
}

type keeper func(drafted, ...setting)

func (l *learner) resizeTrials(keep keeper) []trial {
	small, large := l.count.small, l.count.large
	if large == 0 {
		return nil
	}
	has := func(state State, members int) bool { return len(l.members(state)) == members }
	to := func(members int) workload.Step { return workload.Step{Operation: sdk.OpScale, Members: members} }
	return []trial{{
		title: fmt.Sprintf("scale from %d to %d and back", small, large), shape: l.shape,
		steps:  []workload.Step{create(small), {Operation: opChange, Members: large}, {Operation: opChange, Members: small}},
		enough: func(states []State) bool { return len(states) == 2 && !has(states[1], large) },
		conclude: func(seen Seen) {
			if !has(seen.state(2), large) {
				l.drop("resize", seen.why(2, fmt.Sprintf("asked for a size of %d in place of %d, the operator kept %d", large, small, len(l.members(seen.state(2))))))
				return
			}
			l.up = append(l.up, sized{seen.state(2), large})
			resize := workload.Workload{Name: "resize", Steps: []workload.Step{create(large), to(small), to(large)}}
			if has(seen.state(3), small) {
				l.up = append(l.up, sized{seen.state(3), small})
			} else {
				l.drop("resize", "the step down; "+seen.why(3, fmt.Sprintf("asked for a size of %d in place of %d, the operator kept %d", small, large, len(l.members(seen.state(3))))))
				resize.Steps = []workload.Step{create(small), to(large)}
			}
			keep(drafted{Workload: resize})
		},
	}}
}

var (
	sizeName    = regexp.MustCompile(`(?i)^(storage|size|capacity|(storage|volume|disk)(Size|Capacity))$`)
	storagePath = regexp.MustCompile(`(?i)persist|volume|storage|pvc|disk`)
	claimSize   = path{"spec", "resources", "requests", "storage"}
)

func quantityOf(value any) resource.Quantity {
	text, _ := value.(string)
	size, _ := resource.ParseQuantity(text) // what is no size is 0
	return size
}

func (l *learner) growTrials(keep keeper) []trial {
	const name, operation, gibibyte = "grow", "grow-storage", 1 << 30
	first := l.up[0].State
	pods := l.members(first)
	if len(pods) == 0 || len(claimsOf(pods[0])) == 0 || first.find("PersistentVolumeClaim", claimsOf(pods[0])[0]) == nil {
		return nil
	}
	claim := first.find("PersistentVolumeClaim", claimsOf(pods[0])[0])
	size := quantityOf(claimSize.get(claim.Object))
	candidates := filter(l.shape.fields(2), func(f field) bool {
		own := quantityOf(f.value)
		return sizeName.MatchString(f.at.last()) && storagePath.MatchString(f.at.String()) &&
			!slices.Contains(f.at, "limits") && (f.value == nil || own.Cmp(size) == 0) && l.shape.fits(parameter(f.at, "storage"))
	})
	// A backup's volume may be as large as a member's.
	if others := filter(candidates, func(f field) bool { return f.value != nil && !backupField.MatchString(f.at.String()) }); len(others) > 0 {
		candidates = others
	}
	if len(candidates) == 0 {
		l.drop(name, "no field looks like the size of the members' claims")
		return nil
	}
	larger := resource.NewQuantity((size.Value()/gibibyte+1)*gibibyte, resource.BinarySI).String()
	uses, params := parameter(candidates[0].at, "storage"), map[string]string{"storage": larger}
	return []trial{{
		title: fmt.Sprintf("raise %s to %s", uses.at, larger), shape: l.shape.with(uses),
		steps: []workload.Step{create(l.count.small), {Operation: opChange, Params: params}},
		conclude: func(seen Seen) {
			grown := filter(seen.state(2).claims(), func(o *unstructured.Unstructured) bool { return claimSize.get(o.Object) == larger })
			if len(grown) == 0 {
				l.drop(name, seen.why(2, fmt.Sprintf("no claim grew when %s was raised to %s", uses.at, larger)))
				return
			}
			d := drafted{
				Workload: workload.Workload{Name: name, Steps: []workload.Step{create(l.count.small), {Operation: operation, Params: params}}},
				weight:   changesVolumes, operation: subject.Operation{Apply: theResource, Done: "readyPods > 0"},
			}
			// Only a name that is the same for each database can be waited for.
			if last := grown[len(grown)-1]; first.find(last.GetKind(), last.GetName()) != nil {
				d.operation.With = map[string]subject.Reference{"claim": seen.reference(last)}
				d.operation.Done = "claim.spec.resources.requests.storage == " + uses.at.cel()
			}
			keep(d, uses)
		},
	}}
}

func (s Seen) reference(o *unstructured.Unstructured) subject.Reference {
	return subject.Reference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: s.template(o.GetName())}
}
