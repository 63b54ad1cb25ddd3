package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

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
