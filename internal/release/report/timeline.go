package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

// timeline is a list of spans on one axis, in the order in which they began.
type timeline []span

type span struct {
	// Kind is "step", "fault", "primary", "writers", or a scenario's verdict.
	Kind, Name      string
	Offset, Seconds float64
	// Unended marks a fault with no recorded end, which is drawn to the end of the axis.
	Unended bool
	Proofs  []string
	// Left and Width are percentages of the axis.
	Left, Width string

	start time.Time
}

func runTimeline(run evidence.Run, scenarios []evidence.Scenario) timeline {
	spans := stepSpans(run.Steps)
	for _, s := range scenarios {
		spans = append(spans, span{Kind: string(s.Verdict), Name: s.Scenario, start: s.Started, Seconds: s.Seconds})
	}
	return spans.placed(run.Started, run.Seconds)
}

func scenarioTimeline(s evidence.Scenario, h check.History) timeline {
	spans := stepSpans(s.Steps)
	for _, primary := range check.Writers(h) {
		spans = append(spans, span{Kind: "primary", Name: memberName(primary.Member), start: h.Started.Add(primary.Start), Seconds: (primary.End - primary.Start).Seconds()})
	}
	if two := check.FindTwoWriters(h); two != nil {
		last := two.Stale[len(two.Stale)-1]
		spans = append(spans, span{
			Kind: "writers", Name: memberName(last.Member) + " and " + memberName(two.Successor.Member),
			start: h.Started.Add(two.Successor.End), Seconds: (last.End - two.Successor.End).Seconds(),
		})
	}
	for _, fault := range s.Faults {
		name := fault.Kind + " on " + fault.Target
		if fault.Injector != "" && fault.Injector != "assay" {
			name += ", by " + fault.Injector
		}
		spans = append(spans, span{
			Kind: "fault", Name: name, Proofs: fault.Proofs,
			start: fault.Start, Seconds: max(fault.End.Sub(fault.Start).Seconds(), 0), Unended: fault.End.Before(fault.Start),
		})
	}
	return spans.placed(s.Started, s.Seconds)
}

func stepSpans(steps []evidence.Step) timeline {
	var spans timeline
	for _, step := range steps {
		spans = append(spans, span{Kind: "step", Name: step.Name, start: step.Started, Seconds: step.Seconds})
	}
	return spans
}

// placed lays the spans on an axis from origin, which grows to hold any that end after length.
func (t timeline) placed(origin time.Time, length float64) timeline {
	for i := range t {
		t[i].Offset = max(t[i].start.Sub(origin).Seconds(), 0)
		length = max(length, t[i].Offset+t[i].Seconds, 0.001)
	}
	for i := range t {
		s := &t[i]
		if s.Unended {
			s.Seconds = length - s.Offset
		}
		s.Left, s.Width = fmt.Sprintf("%.2f", 100*s.Offset/length), fmt.Sprintf("%.2f", 100*s.Seconds/length)
	}
	slices.SortStableFunc(t, func(a, b span) int { return cmp.Compare(a.Offset, b.Offset) })
	return t
}
