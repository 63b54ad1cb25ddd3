package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

func TestAtRest(t *testing.T) {
	loop, beat := []Writes{{Object: "MongoDB db", Count: 40}}, []Writes{{Object: "MongoDB db", Count: mostHeartbeats}}
	rewrite := []Writes{{Object: "Secret db-tls", Count: 1, Content: true}}
	periods := func(list ...[]Writes) func(*OperatorRest) { return func(r *OperatorRest) { r.Periods = list } }
	for name, c := range map[string]struct {
		change   func(*OperatorRest)
		want     evidence.Verdict
		observed string
	}{
		"silent":             {periods(nil, nil), evidence.Pass, "made 0 writes in 10s; none of 1 member restarted"},
		"a heartbeat":        {periods(beat, beat), evidence.Pass, "6 writes"},
		"a slow start-up":    {periods(loop, rewrite, nil), evidence.Pass, "in 15s"},
		"a hot loop":         {periods(loop, loop, loop, loop), evidence.Fail, "keeps writing: 40 writes in the last 5s, to MongoDB db"},
		"steady rewrites":    {periods(rewrite, rewrite, rewrite, rewrite), evidence.Fail, "Secret db-tls"},
		"cut short":          {periods(nil), evidence.Inconclusive, "long enough"},
		"cut short, noisy":   {periods(loop, loop), evidence.Inconclusive, "long enough"},
		"never seen to run":  {func(r *OperatorRest) { r.Proof = "" }, evidence.Inconclusive, "not seen to run"},
		"a gap":              {func(r *OperatorRest) { r.Gaps = []string{"db is not ready"} }, evidence.Inconclusive, "db is not ready"},
		"a deleted pod":      {func(r *OperatorRest) { r.Members[0].Deleted, r.Sick = true, "busy" }, evidence.Fail, "db-0 was deleted"},
		"a new container":    {func(r *OperatorRest) { r.Members[0].Restarts = 1 }, evidence.Fail, "db-0 restarted"},
		"one on a busy host": {func(r *OperatorRest) { r.Members[0].Restarts, r.Sick = 1, "busy" }, evidence.Inconclusive, "busy"},
		"a new template":     {func(r *OperatorRest) { r.Templates = []string{"StatefulSet db"} }, evidence.Fail, "template of StatefulSet db"},
	} {
		r := OperatorRest{Proof: "was ready", Restarted: true, Members: []RestMember{{Pod: "db-0"}}, Periods: make([][]Writes, 2)}
		c.change(&r)
		got := AtRest(Rest{Operators: []OperatorRest{r}})
		assert.Equal(t, c.want, got.Verdict, name)
		assert.Contains(t, got.Observed, c.observed, name)
	}
	assert.Equal(t, evidence.Inconclusive, AtRest(Rest{}).Verdict)
}
