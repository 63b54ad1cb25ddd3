package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/check"
)

// columns is the most bars in a chart. Each shows the slowest write that began in its slice of time.
const columns = 240

// latency is how the clients' writes fared through a scenario's faults.
type latency struct {
	Rows []latencyRow
	// The chart's parts are placed in percentages of its width and height.
	Bars              []bar
	Faults, Primaries []band
	Levels, Instants  []tick
}

// latencyRow covers one fault, up to the first confirmed write that began after it, or all other writes.
type latencyRow struct {
	// Number is the fault's in the chart, and 0 in the row of the other writes.
	Number              int
	Name                string
	Writes, Unconfirmed int
	Median, Slowest     string
	// Outage is the longest time without a confirmed write, which a client's timeout hides from Slowest.
	Outage string

	kind           string
	median, outage time.Duration
}

type bar struct {
	X, Y        string
	Unconfirmed bool
}

type band struct {
	Label, Left, Width string
	// Second marks a primary whose term began before the last one's had ended.
	Second bool
}

type tick struct{ Label, At string }

// newLatency returns nil for a history without faults or writes. lead is the time from the scenario's
// start to the history's, so that the chart's axis agrees with the timeline.
func newLatency(h check.History, lead time.Duration) *latency {
	writes := slices.DeleteFunc(slices.Clone(h.Operations), func(op check.Operation) bool { return op.Kind != check.OpWrite })
	if len(writes) == 0 || len(h.Faults) == 0 {
		return nil
	}
	faults := slices.SortedStableFunc(slices.Values(h.Faults), func(a, b check.FaultWindow) int { return cmp.Compare(a.Start, b.Start) })
	l := &latency{Rows: latencyRows(writes, faults)}
	l.draw(writes, faults, check.Writers(h), lead)
	return l
}

func latencyRows(writes []check.Operation, faults []check.FaultWindow) []latencyRow {
	var rows []latencyRow
	faultFree := slices.Clone(writes)
	for i, fault := range faults {
		over := time.Duration(math.MaxInt64)
		for _, op := range writes {
			if op.Outcome == check.Confirmed && op.Start >= fault.End {
				over = min(over, op.Start)
			}
		}
		met := func(op check.Operation) bool { return op.End >= fault.Start && op.Start <= over }
		during := slices.DeleteFunc(slices.Clone(writes), func(op check.Operation) bool { return !met(op) })
		row := rowOf(i+1, fault.Kind+" on "+fault.Target, during)
		row.kind, row.outage = fault.Kind, check.LongestWriteOutage(check.History{Operations: during})
		row.Outage = brief(row.outage)
		rows = append(rows, row)
		faultFree = slices.DeleteFunc(faultFree, met)
	}
	return append(rows, rowOf(0, "No fault", faultFree))
}

func rowOf(number int, name string, writes []check.Operation) latencyRow {
	row := latencyRow{Number: number, Name: name, Writes: len(writes), Median: "none", Slowest: "none"}
	var took []time.Duration
	for _, op := range writes {
		took = append(took, op.End-op.Start)
		if op.Outcome != check.Confirmed {
			row.Unconfirmed++
		}
	}
	if slices.Sort(took); len(took) > 0 {
		row.median = took[(len(took)-1)/2]
		row.Median, row.Slowest = brief(row.median), brief(took[len(took)-1])
	}
	return row
}

func brief(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func percent(share float64) string { return fmt.Sprintf("%.2f", 100*min(max(share, 0), 1)) }

// draw uses a logarithmic scale from 1 ms to 100 s, since an election takes a thousand times a write.
func (l *latency) draw(writes []check.Operation, faults []check.FaultWindow, primaries []check.PrimaryTerm, lead time.Duration) {
	length := time.Millisecond
	for _, op := range writes {
		length = max(length, op.End)
	}
	x := func(at time.Duration) float64 { return min(max(float64(at)/float64(length), 0), 1) }
	y := func(took time.Duration) string {
		return percent(1 - max(math.Log10(max(took.Seconds()*1000, 1))/5, 0.02))
	}
	between := func(label string, from, to time.Duration) band {
		return band{Label: label, Left: percent(x(from)), Width: percent(x(to) - x(from))}
	}

	var slowest [columns]time.Duration
	var used, unconfirmed [columns]bool
	for _, op := range writes {
		i := min(int(x(op.Start)*columns), columns-1)
		slowest[i], used[i], unconfirmed[i] = max(slowest[i], op.End-op.Start), true, unconfirmed[i] || op.Outcome != check.Confirmed
	}
	for i := range columns {
		if used[i] {
			l.Bars = append(l.Bars, bar{percent((float64(i) + 0.5) / columns), y(slowest[i]), unconfirmed[i]})
		}
	}
	for i, fault := range faults {
		l.Faults = append(l.Faults, between(fmt.Sprint(i+1), fault.Start, fault.End))
	}
	for i, primary := range primaries {
		term := between(memberName(primary.Member), primary.Start, primary.End)
		term.Second = i > 0 && primary.Start < primaries[i-1].End
		l.Primaries = append(l.Primaries, term)
	}
	for took := 10 * time.Millisecond; took <= 10*time.Second; took *= 10 {
		l.Levels = append(l.Levels, tick{strings.Replace(brief(took), ".0", "", 1), y(took)})
	}
	for _, at := range []time.Duration{0, length / 2, length} {
		l.Instants = append(l.Instants, tick{Label: fmt.Sprintf("%.0f s", (lead + at).Seconds())})
	}
}

// memberName shortens db-0.db.namespace.svc:27017 to db-0, and leaves an IP address whole.
func memberName(address string) string {
	if name, _, _ := strings.Cut(address, "."); strings.Trim(name, "0123456789") != "" {
		return name
	}
	return address
}
