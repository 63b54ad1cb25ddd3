package orphan

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/duration"
)

// The writers here drop errors, since a bufio.Writer keeps its first one for Flush.

var headings = map[State]string{
	Orphaned: "Orphaned: the owner is gone, and nobody meant to keep these",
	Retained: "Retained: kept on purpose, and reclaimed only when named",
	Foreign:  "Foreign: another cluster's, and never reclaimed",
	Unmarked: "Unmarked: nothing says whose these are, so they are never reclaimed",
}

// WriteTable writes a table for each state, and a summary.
func (r *Report) WriteTable(to io.Writer) error {
	w := bufio.NewWriter(to)
	for _, id := range r.Reclaimed {
		_, _ = fmt.Fprintln(w, "reclaimed", printable(id))
	}
	var counts []string
	rest := r.Items
	for _, state := range states {
		n := r.Count(state)
		if counts = append(counts, fmt.Sprint(n, " ", state)); n > 0 {
			_, _ = fmt.Fprintln(w, headings[state])
			_ = WriteItems(w, rest[:n])
			_, _ = fmt.Fprintln(w)
		}
		rest = rest[n:]
	}
	_, _ = fmt.Fprintf(w, "%s; stores read: %s\n", strings.Join(counts, ", "), cmp.Or(strings.Join(r.Stores, ", "), "none"))
	if len(r.Zones) > 0 {
		_, _ = fmt.Fprintln(w, "zones read:", strings.Join(r.Zones, ", "))
	}
	return w.Flush()
}

// WriteItems writes one table.
func WriteItems(w io.Writer, items []Item) error {
	const rowsAtOnce = 1000
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tOWNER\tSIZE\tAGE\tNOTE")
	for i, item := range items {
		owner, size, age := "-", "-", "-"
		if item.Owner.Name != "" {
			owner = item.Owner.Namespace + "/" + item.Owner.Name
		}
		if item.Bytes > 0 {
			size = humanize.IBytes(uint64(item.Bytes))
		}
		if !item.Since.IsZero() {
			age = duration.HumanDuration(max(time.Since(item.Since), 0))
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", printable(item.ID), printable(owner), size, age, printable(item.Note))
		if i%rowsAtOnce == rowsAtOnce-1 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

// printable keeps a key in a bucket from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// WriteJSON writes one object, an item to a line, so that no copy of all of them is held.
func (r *Report) WriteJSON(to io.Writer) error {
	head := *r
	head.Items = nil
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(to)
	_, _ = fmt.Fprintf(w, `%s,"items":[`, bytes.TrimSuffix(encoded, []byte("}")))
	separator := ""
	for i := range r.Items {
		if encoded, err = json.Marshal(&r.Items[i]); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(w, "%s\n%s", separator, encoded)
		separator = ","
	}
	_, _ = w.WriteString("\n]}\n")
	return w.Flush()
}

// WritePrometheus writes sums by kind and state, zeros included, so that an alert can end.
func (r *Report) WritePrometheus(to io.Writer) error {
	w := bufio.NewWriter(to)
	header := func(name, help string) { _, _ = fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help) }
	gauge := func(name, help string, fold func(sum int64, item *Item) int64) {
		header(name, help)
		for _, kind := range kinds {
			for _, state := range states {
				var sum int64
				for i := range r.Items {
					if item := &r.Items[i]; item.Kind == kind && item.State == state {
						sum = fold(sum, item)
					}
				}
				_, _ = fmt.Fprintf(w, "%s{kind=%q,state=%q} %d\n", name, kind, state, sum)
			}
		}
	}
	gauge("assay_orphans", "Items whose owner is not in the cluster.", func(n int64, _ *Item) int64 { return n + 1 })
	gauge("assay_orphans_bytes", "Their size.", func(n int64, item *Item) int64 { return n + item.Bytes })
	gauge("assay_orphans_oldest_seconds", "The age of the oldest.", func(n int64, item *Item) int64 {
		if item.Since.IsZero() {
			return n
		}
		return max(n, int64(time.Since(item.Since).Seconds()))
	})
	header("assay_orphans_stores", "Stores that were read.")
	_, _ = fmt.Fprintln(w, "assay_orphans_stores", len(r.Stores))
	header("assay_orphans_scan_timestamp_seconds", "When the scan ended.")
	_, _ = fmt.Fprintln(w, "assay_orphans_scan_timestamp_seconds", time.Now().Unix())
	return w.Flush()
}
