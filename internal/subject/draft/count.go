package draft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
)

// mostCandidates is how many fields are tried for one purpose.
const mostCandidates = 3

// sized is a state, and the members that had been asked for.
type sized struct {
	State
	members int
}

// count is how the database's pods follow the field with the number of members.
type count struct {
	// small and large are two sizes that the operator makes. large is 0 if no field changed the number of pods.
	small, large int
	selector     labels.Set
}

// learnCountAndVolumes does both at once, since each needs only new databases.
func (l *learner) learnCountAndVolumes(ctx context.Context) error {
	l.count.small = l.up[0].members
	beside, candidates := l.volumeTrials(), l.memberCandidates
	refused := false
	for i, candidate := range candidates[:min(len(candidates), mostCandidates)] {
		in, states := l.shape, slices.Clone(l.up)
		if in.members = candidate; i > 0 {
			states = nil
		}
		// An operator may raise a size to the least that is safe, and an even one to the next.
		for _, size := range []int{1, 3, 5} {
			if slices.ContainsFunc(states, func(s sized) bool { return s.members == size }) {
				continue
			}
			made := trial{title: fmt.Sprintf("create a database with %s at %d", candidate, size), shape: in, steps: []workload.Step{create(size)}}
			made.conclude = func(seen Seen) { states = append(states, sized{seen.state(1), size}) }
			if err := l.run(ctx, append(beside, made)...); err != nil {
				return err
			}
			if beside = nil; l.settleCount(candidate, states) {
				return nil
			}
			refused = refused || i == 0 && len(states[len(states)-1].pods()) == 0
			if size == 3 && selectorOf(states[len(states)-1]) == nil {
				break
			}
		}
	}
	if refused {
		l.shape.members = nil
		l.confirm("database.resource", "at another %s the operator made no pod, so every database has the sample's", candidates[0])
	}
	return l.run(ctx, beside...)
}

// settleCount takes the field if, at the last two sizes, some pods were as many as it asked for.
func (l *learner) settleCount(candidate path, states []sized) bool {
	if len(states) < 2 {
		return false
	}
	last := slices.SortedFunc(slices.Values(states[len(states)-2:]), func(a, b sized) int { return cmp.Compare(a.members, b.members) })
	selector := selectorOf(last...)
	if selector != nil {
		l.shape.members, l.count, l.up = candidate, count{last[0].members, last[1].members, selector}, last
	}
	return selector != nil
}

// ownLabel matches the labels that tell one pod, or one revision, from the next.
var ownLabel = regexp.MustCompile(`pod-name$|pod-index$|-hash$|-uid$`)

func selected(state State, selector labels.Set) []*unstructured.Unstructured {
	return filter(state.pods(), func(pod *unstructured.Unstructured) bool {
		return selector.AsSelector().Matches(labels.Set(pod.GetLabels()))
	})
}

// selectorOf returns the fewest labels, one with the database's name among them, that pick in each state
// as many pods as were asked for.
func selectorOf(states ...sized) labels.Set {
	for _, selector := range selectors(states[0].State) {
		if !slices.ContainsFunc(states, func(s sized) bool { return len(selected(s.State, selector)) != s.members }) {
			return selector
		}
	}
	return nil
}

// selectors returns the likelier first: those of pods with a claim, of fewer labels, and with the bare name.
func selectors(state State) (all []labels.Set) {
	pods := state.pods()
	slices.SortStableFunc(pods, func(a, b *unstructured.Unstructured) int { return cmp.Compare(len(claimsOf(b)), len(claimsOf(a))) })
	for more := range 3 {
		for _, pod := range pods {
			own := pod.GetLabels()
			keys := filter(slices.Sorted(maps.Keys(own)), func(key string) bool {
				return !ownLabel.MatchString(key) && !strings.Contains(own[key], pod.GetNamespace())
			})
			named := filter(keys, func(key string) bool { return strings.Contains(own[key], DatabaseName) })
			slices.SortStableFunc(named, func(a, b string) int { return cmp.Compare(len(own[a]), len(own[b])) })
			for _, key := range named {
				all = append(all, widen(labels.Set{key: own[key]}, own, keys, more)...)
			}
		}
	}
	return all
}

// widen returns a selector with each choice of more of a pod's labels.
func widen(selector, own labels.Set, keys []string, more int) (all []labels.Set) {
	if more == 0 {
		return []labels.Set{selector}
	}
	for i, key := range keys {
		all = append(all, widen(labels.Merge(selector, labels.Set{key: own[key]}), own, keys[i+1:], more-1)...)
	}
	return all
}

func claimsOf(pod *unstructured.Unstructured) (names []string) {
	leaves(path{"spec", "volumes"}.get(pod.Object), nil, func(at path, value any) {
		if name, _ := value.(string); name != "" && at.last() == "claimName" {
			names = append(names, name)
		}
	})
	return names
}

// members returns the pods that are taken for the database's members.
func (l *learner) members(state State) []*unstructured.Unstructured {
	return selected(state, l.count.selector)
}

func (l *learner) describePods() {
	state := l.up[0].State
	if l.count.large > 0 {
		l.forget(size)
		l.confirm("database.resource", "%s is the number of members: at %d and at %d, the operator made that many", l.shape.members, l.count.small, l.count.large)
	} else {
		l.count.selector = selectorOf(l.up[0])
		if all := selectors(state); l.count.selector == nil && len(all) > 0 {
			l.count.selector = all[0]
		}
		if len(l.memberCandidates) > 0 {
			l.toDo("database.resource", "no field changed the number of pods, of %s; the operator may add a member only when the first one answers (--members, --real)",
				list(l.memberCandidates[:min(len(l.memberCandidates), mostCandidates)], path.String))
		}
	}
	if l.count.selector == nil {
		l.Database.Members = &subject.Members{Owned: true}
		l.guess("database.members", "no label of its pods has the database's name, so they are taken to be those that the resource owns")
		return
	}
	l.Database.Members = &subject.Members{Selector: l.first.template(l.count.selector.String())}
	pods := l.members(state)
	text := "this selects " + list(pods, (*unstructured.Unstructured).GetName)
	if claims := claimsOf(pods[0]); len(claims) > 0 {
		text += ", the first with the claims " + strings.Join(claims, ", ")
	}
	l.confirm("database.members", "%s", l.first.general(text))
}
