package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestReportsDrawBothWritersAndNameTheLostWrites(t *testing.T) {
	dir := et.Seal(t, et.Run{
		Scenarios: []string{"isolation"}, Edit: func(r *evidence.Run) { r.Suite = 2 },
		EditHistory: func(h *check.History) { *h = et.Isolated(h.Started, 23) },
	})
	const values = "210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222"
	inOrder(t, sealedReport(t, dir, evidence.ReportMarkdown),
		"| 0.1 s | 22.5 s | Primary: db-1", "| 20.1 s | 39.0 s | Primary: db-2", "| 20.1 s | 2.5 s | **Two writers:** db-1", "| 13 | 10.6 s | 22.6 s | "+values+" |")
	inOrder(t, sealedReport(t, dir, evidence.ReportHTML),
		"<b>Primary:</b> db-1", "<b>Primary:</b> db-2", "<b>Two writers:</b> db-1", "Confirmed writes that were lost", values)

	sound := et.Seal(t, et.Run{Scenarios: []string{"isolation"}, Edit: func(r *evidence.Run) { r.Suite = 2 }})
	assert.NotRegexp(t, "Two writers|were lost", sealedReport(t, sound, evidence.ReportHTML))
}
