package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/verify"
)

// Figure is a measurement of a scenario that both runs have.
type Figure struct {
	Scenario string   `json:"scenario"`
	Name     string   `json:"name"`
	Unit     string   `json:"unit"`
	Before   *float64 `json:"before"`
	After    *float64 `json:"after"`
}

type quantity struct{ name, unit string }

func (d *Diff) compareFigures(before, after verify.Result) {
	d.Figures = []Figure{}
	for _, s := range after.Scenarios {
		i := slices.IndexFunc(before.Scenarios, func(other evidence.Scenario) bool { return other.Scenario == s.Scenario })
		if i < 0 {
			continue
		}
		old, now := d.figuresOf(before, before.Scenarios[i]), d.figuresOf(after, s)
		both := maps.Clone(old)
		maps.Copy(both, now)
		for _, q := range slices.SortedFunc(maps.Keys(both), func(a, b quantity) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.unit, b.unit)) }) {
			d.Figures = append(d.Figures, Figure{s.Scenario, q.name, q.unit, valueOf(old, q), valueOf(now, q)})
		}
	}
	switch {
	case len(d.Figures) == 0:
	case maps.Equal(hostOf(before.Run), hostOf(after.Run)):
		d.note("Figures vary from run to run, and are comparable only if both runs had the same host.")
	default:
		d.note("The runs had different hosts or clusters, so their figures are not comparable.")
	}
}

// figuresOf keeps the largest figure of a name, which for outages and latency is the worst.
func (d *Diff) figuresOf(r verify.Result, s evidence.Scenario) map[quantity]float64 {
	figures, err := report.Figures(r.Files(), s)
	if err != nil {
		d.note("Figures of %s in run %s are left out, because its history cannot be read: %v", s.Scenario, r.Run.ID, err)
	}
	largest := map[quantity]float64{}
	for _, m := range figures {
		q := quantity{m.Name, m.Unit}
		if other, again := largest[q]; !again || m.Value > other {
			largest[q] = m.Value
		}
	}
	return largest
}
