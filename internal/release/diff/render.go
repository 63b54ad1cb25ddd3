package diff

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/assay/assay/internal/release/report"
)

// mostRows keeps Markdown short enough for a comment on a pull request.
const mostRows = 100

// Text is the comparison for a terminal.
func (d Diff) Text() string {
	var page strings.Builder
	// Terminal leaves no tab in a cell.
	w := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	line := func(cells ...string) { _, _ = fmt.Fprintln(w, strings.Join(escaped(cells, report.Terminal), "\t")) }
	line("Before:", string(d.Before.Verdict), "run "+d.Before.ID+" in "+d.Before.Dir)
	line("After:", string(d.After.Verdict), "run "+d.After.ID+" in "+d.After.Dir)
	tables, same := d.tables()
	for _, t := range tables {
		line()
		line(t.title)
		for _, row := range t.headed() {
			line(slices.Concat([]string{""}, row)...)
		}
		if t.remark != "" {
			line("  " + t.remark)
		}
	}
	line()
	if same != "" {
		line(same)
	}
	for _, note := range d.Notes {
		line("Note: " + note)
	}
	_ = w.Flush() // a Builder cannot fail

	var text strings.Builder
	for padded := range strings.SplitSeq(strings.TrimSpace(page.String()), "\n") {
		text.WriteString(strings.TrimRight(padded, " ") + "\n")
	}
	return text.String()
}

// Markdown is the comparison for a pull request. It leaves out the folders, which mean nothing there.
func (d Diff) Markdown() string {
	blocks := []string{
		fmt.Sprintf("### Assay: %s → %s", d.Before.Verdict, d.After.Verdict),
		report.Inline(fmt.Sprintf("Run %s is compared with run %s.", d.After.ID, d.Before.ID)),
	}
	tables, same := d.tables()
	for _, t := range tables {
		if t.folded {
			blocks = slices.Concat(blocks, []string{"<details><summary>" + t.title + "</summary>"}, t.markdown(), []string{"</details>"})
		} else {
			blocks = slices.Concat(blocks, []string{"**" + t.title + "**"}, t.markdown())
		}
	}
	if same != "" {
		blocks = append(blocks, same)
	}
	return strings.Join(append(blocks, escaped(d.Notes, report.Inline)...), "\n\n") + "\n"
}

func (t table) markdown() (blocks []string) {
	var lines []string
	for _, row := range t.headed() {
		lines = append(lines, "| "+strings.Join(escaped(row, report.Inline), " | ")+" |")
	}
	if len(lines) > 0 {
		lines = slices.Insert(lines[:min(len(lines), 1+mostRows)], 1, strings.Repeat("|---", len(t.header))+"|")
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	if len(t.rows) > mostRows {
		blocks = append(blocks, fmt.Sprintf("Rows left out here: %d. The text and JSON formats have them.", len(t.rows)-mostRows))
	}
	if t.remark != "" {
		blocks = append(blocks, t.remark)
	}
	return blocks
}

// headed returns the rows after their header, or nothing if there are none.
func (t table) headed() [][]string {
	if len(t.rows) == 0 {
		return nil
	}
	return slices.Concat([][]string{t.header}, t.rows)
}

func escaped(texts []string, escape func(string) string) []string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = escape(text)
	}
	return safe
}
