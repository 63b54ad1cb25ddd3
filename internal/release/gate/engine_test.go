package gate

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestWhatIsRequiredFollowsTheEngine(t *testing.T) {
	const standalone, sql = "scenarios: [standalone]\n", "data.sql-round-trip"
	run := et.Run{Scenarios: []string{"standalone"}}
	mongo := et.Seal(t, run)
	run.Edit = et.Postgres
	postgres := et.Seal(t, run)
	run.EditScenario = func(s *evidence.Scenario) {
		s.Checks = slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return c.ID == sql })
	}
	closedFor(t, decide(t, standalone, []string{et.Seal(t, run)}), sql+" is missing")

	d := decide(t, standalone+"pins: {engine: postgres}", []string{postgres})
	closedFor(t, d)
	assert.Contains(t, d.Text(), "The engine is postgres, and the promise that was judged is synchronous replication")
	assert.NotContains(t, decide(t, standalone, []string{mongo}).Text(), "promise")
	assert.NotContains(t, decide(t, "", []string{postgres}).Required.Scenarios, "binding")
	assert.Contains(t, decide(t, "", []string{mongo}).Required.Scenarios, "binding")

	closedFor(t, decide(t, standalone+"pins: {engine: postgres}", []string{mongo}), "the engine is mongodb, and the policy pins postgres", sql+" is missing")
	closedFor(t, decide(t, standalone, []string{postgres, mongo}), "its engine is mongodb, but that of run", sql+" is missing")
	unknown := et.Seal(t, et.Run{Edit: func(r *evidence.Run) { et.Postgres(r); r.Engine = "mysql" }})
	closedFor(t, decide(t, onlyScaling, []string{unknown}), `there is no engine "mysql"`)
}

func TestTheAsynchronousPromise(t *testing.T) {
	const line = "asynchronous replication: the failovers of a scenario may lose up to 5 confirmed writes, and they lost "
	lossy := func(scenario string, edit func(*evidence.Run)) string {
		return et.Seal(t, et.Run{Scenarios: []string{scenario}, Edit: edit, EditHistory: et.LoseAtFailover})
	}
	runs := []string{lossy("scaling", et.Asynchronous(5)), lossy("chaos", et.Asynchronous(5))}
	d := decide(t, onlyScaling+"limits: {maxLostWrites: 5}", runs)
	closedFor(t, d)
	assert.Contains(t, d.Text(), line+"4 (2 in scaling, 2 in chaos).")
	for _, name := range []string{evidence.ReportMarkdown, evidence.ReportHTML} {
		page, err := os.ReadFile(filepath.Join(runs[0], name))
		require.NoError(t, err)
		assert.Contains(t, string(page), line+"2 ", name)
	}

	closedFor(t, decide(t, onlyScaling+"limits: {maxLostWrites: 4}", runs[:1]), "lets failovers lose 5 confirmed writes, and the policy allows 4")
	closedFor(t, decide(t, onlyScaling+"refuseDeclarations: [asynchronous-replication]", runs[:1]), "which the policy refuses")
	closedFor(t, decide(t, onlyScaling, []string{lossy("scaling", et.Asynchronous(1))}), "history.no-lost-writes in scaling failed")
	closedFor(t, decide(t, onlyScaling, []string{lossy("scaling", et.Postgres)}), "history.no-lost-writes in scaling failed")
	closedFor(t, decide(t, onlyScaling, []string{et.Seal(t, et.Run{Edit: et.Postgres}), runs[1]}), "its promise is asynchronous with up to 5 lost writes, but")
}
