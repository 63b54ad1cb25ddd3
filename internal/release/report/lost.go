package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/check"
)

// mostLost keeps a database that lost everything from filling the page.
const mostLost = 1000

// loss is the writes that one member confirmed, and that some member lacked at the end.
type loss struct {
	Member string
	Count  int
	// From and To are when the first and the last were confirmed, in seconds on the scenario's timeline.
	From, To float64
	Values   string
}

// losses takes lead, the time from the scenario's start to the history's.
func losses(h check.History, lead time.Duration) (all []loss) {
	values := map[string][]string{}
	for _, write := range h.Lost() {
		member, at := memberName(write.Member), (lead + write.End).Seconds()
		i := slices.IndexFunc(all, func(l loss) bool { return l.Member == member })
		if i < 0 {
			i, all = len(all), append(all, loss{Member: member, From: at})
		}
		all[i].Count, all[i].To = all[i].Count+1, at
		values[member] = append(values[member], fmt.Sprint(write.Value))
	}
	for i, l := range all {
		if all[i].Values = strings.Join(values[l.Member][:min(l.Count, mostLost)], ", "); l.Count > mostLost {
			all[i].Values += fmt.Sprintf(" and %d more", l.Count-mostLost)
		}
	}
	return all
}
