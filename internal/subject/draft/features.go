package draft

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
)

const (
	mostFeatures  = 10
	mostWitnesses = 4
)

var (
	featureName = regexp.MustCompile(`^(en|dis)abled?$|^(en|dis)able_?[A-Z_]|[a-z](En|Dis)abled$`)
	switchWord  = regexp.MustCompile(`^(en|dis)able(d$)?|(En|Dis)abled$`)
	wordStart   = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)
	notInName   = regexp.MustCompile(`[^a-z0-9]+`)
)

// feature is a switch of the resource.
type feature struct {
	name string
	at   path
	// on is the value that turns it on.
	on bool
}

func (s shape) features() (all []feature) {
	for _, f := range s.fields(2) {
		if !f.isBoolean() || !featureName.MatchString(f.at.last()) || !s.fits(parameter(f.at, "any")) ||
			slices.ContainsFunc(s.settings, func(other setting) bool { return slices.Equal(other.at, f.at) }) {
			continue
		}
		// It is named by as much of the end of its path as tells it from the others.
		name := ""
		for _, key := range slices.Backward(filter(f.at[1:], func(s step) bool { return !s.isIndex() })) {
			words := strings.ToLower(wordStart.ReplaceAllString(switchWord.ReplaceAllString(string(key), ""), "$1$3-$2$4"))
			name = strings.Trim(notInName.ReplaceAllString(words+"-"+name, "-"), "-")
			if name != "" && !slices.Contains([]string{"recreate", "resize", "grow", "storage"}, name) &&
				!slices.ContainsFunc(all, func(other feature) bool { return other.name == name }) {
				all = append(all, feature{name, f.at, !strings.Contains(strings.ToLower(f.at.last()), "disable")})
				break
			}
		}
	}
	return all
}

func (f feature) steps(members int, operation string) []workload.Step {
	set := func(on bool) map[string]string { return map[string]string{f.name: strconv.FormatBool(on == f.on)} }
	first := create(members)
	first.Params = set(true)
	return []workload.Step{first, {Operation: operation, Params: set(false)}, {Operation: operation, Params: set(true)}}
}

func (l *learner) featureTrials(keep keeper) (trials []trial) {
	for i, f := range l.shape.features() {
		if i >= mostFeatures {
			l.drop(f.name, fmt.Sprintf("%s was not tried, since it is not among the first %d switches", f.at, mostFeatures))
		} else {
			trials = append(trials, l.featureTrial(f, l.count.small, keep))
		}
	}
	return trials
}

func (l *learner) featureTrial(f feature, members int, keep keeper) trial {
	uses := parameter(f.at, f.name)
	return trial{
		title: fmt.Sprintf("turn %s off and on again, at a size of %d", f.at, members), shape: l.shape.with(uses), steps: f.steps(members, opChange),
		enough: func(states []State) bool {
			return len(l.members(states[0])) < members || len(states) == 2 && l.witness(Seen{}, f, states[0], states[1], states[0]).operation.Done == ""
		},
		conclude: func(seen Seen) {
			d, inert := l.witness(seen, f, seen.state(1), seen.state(2), seen.state(3)), len(seen.States) == 2 && seen.Stopped == ""
			switch {
			case len(l.members(seen.state(1))) < members:
				l.drop(f.name, seen.why(1, fmt.Sprintf("with %s on, the operator did not make %d members", f.at, members)))
			// A feature may be only for several members, or for an even number, as a tie-breaker is.
			case inert && members != 2 && l.count.large > 0 && f.at.get(l.shape.resource.Object) != nil:
				l.again = append(l.again, l.featureTrial(f, 2, keep))
			case inert || len(seen.States) < 2:
				l.drop(f.name, seen.why(2, fmt.Sprintf("turning %s off changed nothing", f.at)))
			case d.operation.Done == "" || len(l.members(seen.state(3))) < members:
				l.drop(f.name, seen.why(3, fmt.Sprintf("turning %s on again did not bring back what it had been", f.at)))
			default:
				d.Workload = workload.Workload{Name: f.name, Steps: f.steps(members, "switch-"+f.name)}
				keep(d, uses)
			}
		},
	}
}

// witness returns an operation that is done when the objects show the feature as the resource asks for it.
// Its Done is empty if they show nothing.
func (l *learner) witness(seen Seen, f feature, on, off, again State) drafted {
	isOn := fmt.Sprintf("%s.orValue(false)", f.at.optional("self"))
	if !f.on {
		isOn = "!" + isOn
	}
	d := drafted{weight: takesObjects, operation: subject.Operation{Apply: theResource, With: map[string]subject.Reference{}}}
	var terms []string
	wait := func(o *unstructured.Unstructured, term string) {
		name := fmt.Sprint(strings.ToLower(o.GetKind()), len(terms)+1)
		d.operation.With[name], terms = seen.reference(o), append(terms, strings.ReplaceAll(term, "OBJECT", name))
	}
	has := func(state State, o *unstructured.Unstructured) bool {
		return state.find(o.GetKind(), o.GetName()) != nil
	}
	for _, o := range l.lasting(slices.Concat(on.Objects, off.Objects)) {
		if len(terms) == mostWitnesses || has(on, o) != has(again, o) || has(on, o) == has(off, o) || d.weight == takesPods && subject.PodTemplatePath(o) == nil {
			continue
		}
		wait(o, map[bool]string{true: "(OBJECT != null) == ", false: "(OBJECT == null) == "}[has(on, o)]+isOn)
		if subject.PodTemplatePath(o) != nil {
			d.weight = takesPods
		}
	}
	for _, o := range l.lasting(on.Objects) {
		if len(terms) > 0 || !has(off, o) || !has(again, o) {
			continue
		}
		if shown := shownBy(o, off.find(o.GetKind(), o.GetName()), again.find(o.GetKind(), o.GetName())); shown != "" {
			d.weight = changesFields
			wait(o, shown+isOn)
		}
	}
	d.operation.Done = strings.Join(terms, " &&\n")
	return d
}

// lasting returns the objects that the operator names itself, those that run pods first.
func (l *learner) lasting(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	objects = filter(objects, func(o *unstructured.Unstructured) bool {
		return o.GetGenerateName() == "" && !slices.Contains([]string{"Pod", "PersistentVolumeClaim", l.shape.resource.GetKind()}, o.GetKind())
	})
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Compare(len(subject.PodTemplatePath(b)), len(subject.PodTemplatePath(a)))
	})
	return objects
}

// particular matches a value that another database would not have: a name, a digest, an address or a time.
var particular = regexp.MustCompile(DatabaseName + `|assay|[0-9a-f]{8}|\d+[.:-]\d+[.:-]\d+|\n|^.{60}`)

// shownBy returns the start of a comparison with a field that has one value while a feature is on, or while it is off.
func shownBy(on, off, again *unstructured.Unstructured) (comparison string) {
	for _, turn := range []struct {
		has, lacks *unstructured.Unstructured
		equals     string
	}{{on, off, "=="}, {off, on, "!="}} {
		leaves(turn.has.Object, nil, func(at path, value any) {
			if comparison != "" || at[0] == "metadata" || at[0] == "status" || value == nil || particular.MatchString(fmt.Sprint(value)) {
				return
			}
			held := func(o *unstructured.Unstructured) string { return fmt.Sprint(at.get(o.Object)) }
			if held(turn.lacks) != held(turn.has) && held(on) == held(again) {
				literal, _ := json.Marshal(value) // it was decoded from JSON
				comparison = fmt.Sprintf("(%s %s optional.of(%s)) == ", at.optional("OBJECT"), turn.equals, literal)
			}
		})
	}
	return comparison
}
