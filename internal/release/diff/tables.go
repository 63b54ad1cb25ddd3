package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
)

const (
	absent = "(none)"
	// longestCell keeps a quoted log from filling the page. JSON has the whole text.
	longestCell = 160
)

// table is one part of the comparison, apart from how text and Markdown show it. Nothing in it is escaped.
type table struct {
	title  string
	header []string
	rows   [][]string
	// remark follows the rows. folded tables are closed at first, where the format allows it.
	remark string
	folded bool
}

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		if runes := []rune(cell); len(runes) > longestCell {
			cells[i] = string(runes[:longestCell]) + "…"
		}
	}
	t.rows = append(t.rows, cells)
}

// tables returns the parts that have something to show, and a sentence on the others.
func (d Diff) tables() (tables []table, same string) {
	var unchanged []string
	for _, t := range []table{
		changeTable("Scenario verdicts", "Scenario", d.Scenarios), d.checkTable(), changeTable("Images", "Role", d.Images),
		changeTable("Profile", "Setting", slices.Concat(d.Profile, d.Inputs)), changeTable("Harness and cluster", "What", d.Environment),
	} {
		if len(t.rows) > 0 || t.remark != "" {
			tables = append(tables, t)
		} else {
			unchanged = append(unchanged, strings.ToLower(t.title))
		}
	}
	if len(d.Figures) > 0 {
		tables = append(tables, d.figureTable())
	}
	if len(unchanged) > 0 {
		same = "Unchanged: " + strings.Join(unchanged, ", ") + "."
	}
	return tables, same
}

var digest = regexp.MustCompile(`^((?:sha256:)?[0-9a-f]{12})[0-9a-f]{52}$`)

func changeTable(title, what string, changes []Change) table {
	t := table{title: title, header: []string{what, "Before", "After"}}
	for _, c := range changes {
		before, after := shown(c.Before), shown(c.After)
		if a, b := digest.ReplaceAllString(before, "$1"), digest.ReplaceAllString(after, "$1"); a != b {
			before, after = a, b
		}
		t.add(c.Name, before, after)
	}
	return t
}

func shown[T ~string](value *T) string {
	switch {
	case value == nil:
		return absent
	case *value == "":
		return `""`
	}
	return string(*value)
}

// checkTable only counts the checks that a newer suite or a whole scenario brings or takes by the dozen.
func (d Diff) checkTable() table {
	t := table{title: "Check verdicts", header: []string{"Scenario", "Check", "Before", "After", "Observed"}}
	added, gone := 0, 0
	for _, c := range d.Checks {
		before, after := shown(c.Before), shown(c.After)
		scenarioGone := slices.ContainsFunc(d.Scenarios, func(s Change) bool { return s.Name == c.Scenario && (s.After == nil || *s.After == notRun) })
		switch pass := string(evidence.Pass); {
		case c.Before == nil && after == pass:
			added++
		case scenarioGone && before == pass:
			gone++
		case after == pass:
			t.add(c.Scenario, c.Check, before, after, "")
		default:
			t.add(c.Scenario, c.Check, before, after, c.Observed)
		}
	}
	if added > 0 {
		t.remark = fmt.Sprintf("New checks that passed: %d. ", added)
	}
	if gone > 0 {
		t.remark += fmt.Sprintf("Checks that had passed, in scenarios that the second run lacks: %d.", gone)
	}
	t.remark = strings.TrimSpace(t.remark)
	return t
}

func (d Diff) figureTable() table {
	t := table{title: "Figures", header: []string{"Scenario", "Figure", "Before", "After", "Change"}, folded: true}
	for _, f := range d.Figures {
		amount := func(value *float64) string {
			if value == nil {
				return absent
			}
			return strings.TrimSpace(report.Figure(*value) + " " + f.Unit)
		}
		change := ""
		if f.Before != nil && f.After != nil && *f.Before > 0 && *f.Before != *f.After {
			change = fmt.Sprintf("%+.0f%%", 100*(*f.After / *f.Before - 1))
		}
		t.add(f.Scenario, f.Name, amount(f.Before), amount(f.After), change)
	}
	return t
}
