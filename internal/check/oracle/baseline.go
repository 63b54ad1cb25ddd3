package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Baseline is the sound trials of one workload without a fault. Whatever differs among them is noise,
// and is not held against a trial with one.
type Baseline []*Trial

// agreed returns the value that every trial gives, if they all give the same.
func agreed[V comparable](b Baseline, of func(i int) V) (V, bool) {
	first := of(0)
	for i := range b {
		if of(i) != first {
			return first, false
		}
	}
	return first, true
}

// Slowest is the most seconds that the nth step took.
func (b Baseline) Slowest(n int) (seconds float64) {
	for _, t := range b {
		seconds = max(seconds, t.Step(n).Seconds)
	}
	return seconds
}

func byKey(objects []Object) map[Key][]Object {
	grouped := map[Key][]Object{}
	for _, o := range objects {
		grouped[o.Key] = append(grouped[o.Key], o)
	}
	return grouped
}

func sortedKeys[V any](groups ...map[Key]V) []Key {
	var keys []Key
	for _, group := range groups {
		keys = slices.AppendSeq(keys, maps.Keys(group))
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(keys)
}

// numberDiff is a key that has another number of something than in the baseline.
type numberDiff struct {
	Key
	got, want int
}

// numberDiffs passes over a key on which the baseline disagrees. If that is because its name is new
// in each run, so may the trial's be, and names of that resource that no run had are passed over too.
func numberDiffs[V any](b Baseline, usual []map[Key][]V, got map[Key][]V) (diffs []numberDiff) {
	shifting := map[string]bool{}
	for _, key := range sortedKeys(usual...) {
		if _, same := agreed(b, func(i int) bool { return len(usual[i][key]) > 0 }); !same {
			shifting[key.Resource] = true
		}
	}
	for _, key := range sortedKeys(append(slices.Clone(usual), got)...) {
		want, same := agreed(b, func(i int) int { return len(usual[i][key]) })
		if same && len(got[key]) != want && (want > 0 || !shifting[key.Resource]) {
			diffs = append(diffs, numberDiff{key, len(got[key]), want})
		}
	}
	return diffs
}

// countDiffs compares how often each object was created and deleted in the whole trial. An operator that
// missed a state rightly spares itself the work, so then only more counts.
func (b Baseline) countDiffs(t *Trial, onlyMore bool) (diffs []string) {
	n := len(t.Steps)
	got := t.eventsIn(0, t.Step(n).Settled)
	var created, deleted []map[Key][]Change
	for _, usual := range b {
		e := usual.eventsIn(0, usual.Step(n).Settled)
		created, deleted = append(created, e.created), append(deleted, e.deleted)
	}
	tell := func(verb string, found []numberDiff) {
		for _, d := range found {
			if d.got > d.want || !onlyMore {
				diffs = append(diffs, fmt.Sprintf("%s was %s %s, and without the fault %s", d.Key, verb, times(d.got), times(d.want)))
			}
		}
	}
	tell("created", numberDiffs(b, created, got.created))
	tell("deleted", numberDiffs(b, deleted, got.deleted))
	return diffs
}

func times(n int) string {
	if words := []string{"never", "once", "twice"}; n < len(words) {
		return words[n]
	}
	return fmt.Sprintf("%d times", n)
}

// LiveDeletions returns the deletions of objects that, without a fault, come through the same steps untouched.
func (b Baseline) LiveDeletions(t *Trial) (deletions []Change) {
	from := 0
	for n := 1; n <= len(t.Steps); n++ {
		until := t.Step(n).Settled
		if n == len(t.Steps) && !t.Finished {
			until = math.MaxUint64
		} else if until == 0 {
			continue
		}
		deleted := t.eventsIn(t.Step(from).Settled, until).deleted
		for _, usual := range b {
			usuallyDeleted, left := usual.eventsIn(usual.Step(from).Settled, usual.Step(n).Settled).deleted, byKey(usual.Step(n).Objects)
			maps.DeleteFunc(deleted, func(key Key, _ []Change) bool { return len(usuallyDeleted[key]) > 0 || len(left[key]) == 0 })
		}
		for _, changes := range deleted {
			deletions = append(deletions, changes...)
		}
		from = n
	}
	slices.SortFunc(deletions, func(a, b Change) int { return cmp.Compare(a.Version, b.Version) })
	return deletions
}

// Digest begins the value of a field that is a text.
const Digest = "#"

// Diff is one way in which a state differs from the baseline's. Path is empty if the object as a whole does.
type Diff struct {
	Key
	Path, Text string
}

// StateDiffs says how objects differ from what n steps leave without a fault. A field that already
// differed before the trial's fault is noise that the baseline missed.
func (b Baseline) StateDiffs(t *Trial, n int, objects []Object) []Diff {
	return slices.DeleteFunc(b.stateDiffs(n, objects), func(d Diff) bool { return slices.Contains(t.Noise, d.Field()) })
}

// Field names the field that differs.
func (d Diff) Field() string { return d.String() + " " + d.Path }

func (b Baseline) stateDiffs(n int, objects []Object) (diffs []Diff) {
	usual, got := make([]map[Key][]Object, len(b)), byKey(objects)
	for i, t := range b {
		usual[i] = byKey(t.Step(n).Objects)
	}
	for _, d := range numberDiffs(b, usual, got) {
		text := fmt.Sprintf("%s exists, and without the fault it does not", d.Key)
		if d.Name == Generated {
			text = fmt.Sprintf("there are %d %s with generated names, not %d", d.got, d.Resource, d.want)
		} else if d.got == 0 {
			text = fmt.Sprintf("%s is missing", d.Key)
		}
		diffs = append(diffs, Diff{Key: d.Key, Text: text})
	}
	for _, key := range sortedKeys(got) {
		if key.Name != Generated && !slices.ContainsFunc(usual, func(u map[Key][]Object) bool { return len(u[key]) == 0 }) {
			diffs = append(diffs, b.fieldDiffs(func(i int) map[string]string { return usual[i][key][0].Fields }, got[key][0])...)
		}
	}
	return diffs
}

func (b Baseline) fieldDiffs(usual func(int) map[string]string, got Object) (diffs []Diff) {
	paths := map[string]string{}
	maps.Copy(paths, got.Fields)
	maps.Copy(paths, usual(0))
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		value, has := got.Fields[path]
		// A field whose value is noise, such as a password, must still be there.
		wanted, always := agreed(b, func(i int) bool { _, ok := usual(i)[path]; return ok })
		want, same := agreed(b, func(i int) string { return usual(i)[path] })
		var how string
		switch {
		case !always:
			continue
		case wanted && !has:
			how = "is missing"
		case has && !wanted:
			how = "is set, and without the fault it is not"
		case !same || value == want:
			continue
		case strings.HasPrefix(want, Digest):
			how = "has another value"
		default:
			how = fmt.Sprintf("is %s, not %s", value, want)
		}
		diffs = append(diffs, Diff{got.Key, path, fmt.Sprintf("in %s, %s %s", got.Key, path, how)})
	}
	return diffs
}

// tell puts whole objects first, and gives each of the others a few lines.
func tell(diffs []Diff) (lines []string) {
	told := map[Key]int{}
	for _, d := range diffs {
		if told[d.Key]++; told[d.Key] <= 3 {
			lines = append(lines, d.Text)
		}
	}
	return lines
}
