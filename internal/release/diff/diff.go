// Package diff compares the evidence of two runs.
package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/verify"
)

// Diff is what differs between two runs. Its lists are never nil, and a null side is one that the run lacks.
type Diff struct {
	Before    Run           `json:"before"`
	After     Run           `json:"after"`
	Scenarios []Change      `json:"scenarios"`
	Checks    []CheckChange `json:"checks"`
	// Images are manifest digests by role, and Inputs are hashes by path.
	Images      []Change `json:"images"`
	Profile     []Change `json:"profile"`
	Inputs      []Change `json:"inputs"`
	Environment []Change `json:"environment"`
	// Figures has those that stayed the same too.
	Figures []Figure `json:"figures"`
	Notes   []string `json:"notes"`
}

// Run is one side of the comparison.
type Run struct {
	Dir     string           `json:"dir"`
	ID      string           `json:"id"`
	Verdict evidence.Verdict `json:"verdict"`
}

// Change is one thing that differs.
type Change struct {
	Name   string  `json:"name"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// Compare takes two runs whose evidence is intact.
func Compare(before, after verify.Result) Diff {
	of := func(facts func(evidence.Run) facts) []Change { return changes(facts(before.Run), facts(after.Run)) }
	d := Diff{
		Before: Run{before.Dir, before.Run.ID, before.Run.Verdict}, After: Run{after.Dir, after.Run.ID, after.Run.Verdict},
		Scenarios: of(scenariosOf), Checks: checkChanges(before.Scenarios, after.Scenarios),
		Images: of(imagesOf), Profile: of(profileOf), Inputs: of(inputsOf), Environment: of(environmentOf),
		Notes: []string{},
	}
	for _, r := range []verify.Result{before, after} {
		if r.Run.StandIns {
			d.note("In run %s the pods were stand-ins: no database ran.", r.Run.ID)
		}
		if len(r.Disagreements) > 0 {
			d.note("The verdicts of run %s are shown as recorded, but 'assay verify' reaches different ones: %s.", r.Run.ID, r.Versions())
		}
	}
	d.compareFigures(before, after)
	return d
}

func (d *Diff) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

func changes(before, after facts) []Change {
	found := []Change{}
	for _, name := range namesIn(before, after) {
		if c := (Change{name, valueOf(before, name), valueOf(after, name)}); c.Before == nil || c.After == nil || *c.Before != *c.After {
			found = append(found, c)
		}
	}
	return found
}

func namesIn[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

func valueOf[K comparable, V any](m map[K]V, key K) *V {
	if value, ok := m[key]; ok {
		return &value
	}
	return nil
}
