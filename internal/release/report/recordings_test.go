package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/release/report"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func sealedReport(t *testing.T, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, want := range parts {
		var found bool
		_, text, found = strings.Cut(text, want)
		require.True(t, found, "%q is missing or out of order", want)
	}
}

func TestReportsShowTheRecordings(t *testing.T) {
	dir := et.Seal(t, et.Run{Scenarios: []string{"chaos", "stale-apiserver"}})
	inOrder(t, sealedReport(t, dir, evidence.ReportMarkdown),
		"## The stale read and what it caused: streaming-refused",
		"| 3 | stale read | list mongodbs.db.example", "served the old db (UID old-uid, being deleted)",
		"| 4 | delete | the operator deleted persistentvolumeclaims/data-db-0 (UID claim-uid), with no UID precondition",
		"| 0.0 s | 9.0 s | Primary: db-0 |", "**Fault:** pause on db-0", "| 14.0 s | 15.0 s | Primary: db-1 |",
		"| pause on db-0 | 7 | 0 | 5 ms | 4.0 s | 4.0 s |", "| No fault | 19 | 0 | 5 ms | 5 ms |")
	html := sealedReport(t, dir, evidence.ReportHTML)
	inOrder(t, html, "<h1>Failed</h1>", "The stale read and what it caused", "served the old db", "the operator deleted",
		"Write latency during the faults of chaos", `y1="27.96%"`, "4.0 s", "<b>Primary:</b> db-0", "<b>Primary:</b> db-1")
	assert.NotContains(t, html, "ZgotmplZ")

	v, err := evidence.Verify(dir)
	require.NoError(t, err)
	again, err := report.Render(v.Run, v.Scenarios, v.Files())
	require.NoError(t, err)
	for name, data := range again {
		assert.Equal(t, sealedReport(t, dir, name), string(data), name)
	}
}

func TestTextFromAHistoryStaysText(t *testing.T) {
	const hostile = "\"><script>x</script>\x1b[2J|"
	dir := et.Seal(t, et.Run{EditHistory: func(h *check.History) {
		h.Faults[0].Target = hostile
		for i := range h.Operations {
			h.Operations[i].Member = hostile
		}
	}})
	assert.NotRegexp(t, "<script|\x1b", sealedReport(t, dir, evidence.ReportHTML))
	assert.NotRegexp(t, `[^\\]<script|\x1b|J\|`, sealedReport(t, dir, evidence.ReportMarkdown))
}
