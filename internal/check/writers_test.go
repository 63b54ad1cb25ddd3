package check_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

type edit = func(*check.History)

func during(op check.Operation, from, to int) bool {
	return op.Start >= time.Duration(from)*time.Second && op.Start < time.Duration(to)*time.Second
}

func without(side bool, from, to int) edit {
	return func(h *check.History) {
		h.Operations = slices.DeleteFunc(h.Operations, func(op check.Operation) bool { return (op.Client == et.SideClient) == side && during(op, from, to) })
	}
}

// sideConfirmed has the old primary confirm the side client's write of one second, which began earlier by that much.
func sideConfirmed(second int, earlier time.Duration) edit {
	return func(h *check.History) {
		op := &h.Operations[slices.IndexFunc(h.Operations, func(op check.Operation) bool { return op.Value == int64(200+second) })]
		op.Outcome, op.Start = check.Confirmed, op.Start-earlier
	}
}

// servedBy has a member answer the Service's clients for some time.
func servedBy(member string, from, to int) edit {
	return func(h *check.History) {
		for i, op := range h.Operations {
			if op.Client != et.SideClient && during(op, from, to) {
				h.Operations[i].Member = member
			}
		}
	}
}

func lacking(value int64) edit {
	return func(h *check.History) {
		h.Final[0].Lists[0] = slices.DeleteFunc(h.Final[0].Lists[0], func(v int64) bool { return v == value })
	}
}

func TestSingleWriter(t *testing.T) {
	const pass, fail, unsure = evidence.Pass, evidence.Fail, evidence.Inconclusive
	unread := func(h *check.History) { h.Final = []check.MemberState{{Member: et.OldPrimary, Error: "no answer"}} }
	asynchronous := func(h *check.History) {
		h.Promise = evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: 1000}
	}
	failBack := servedBy(et.OldPrimary, 50, 60)
	for name, tc := range map[string]struct {
		stops    int
		edits    []edit
		want     evidence.Verdict
		observed string
	}{
		"stopped by the cut":                   {10, nil, pass, "db-2:5432 took over at 10.1s; until the healing, 19 more writes were confirmed there, and none of 20"},
		"stopped just before the takeover":     {20, nil, pass, "db-1 confirmed no write later than 9.6s into the cut"},
		"one write after the takeover":         {21, nil, fail, "confirmed 1 more that began later, of which 1 are lost: values 220"},
		"through the healing":                  {45, nil, fail, "for 24.5s after that db-1:5432 confirmed 25 more"},
		"whatever is declared":                 {45, []edit{asynchronous}, fail, "25 more"},
		"whatever the members hold":            {45, []edit{unread}, fail, "25 more"},
		"again after a restart":                {10, []edit{sideConfirmed(35, 0)}, fail, "values 235"},
		"only after the healing":               {10, []edit{sideConfirmed(42, 0)}, fail, "values 242"},
		"a late answer to an early write":      {10, []edit{sideConfirmed(22, 3*time.Second)}, pass, "took over"},
		"handed back with the data":            {10, []edit{failBack}, pass, "took over"},
		"handed back and forth":                {10, []edit{servedBy(et.OldPrimary, 45, 50)}, pass, "took over"},
		"taken back without the data":          {10, []edit{failBack, lacking(120)}, fail, "confirmed 1 more"},
		"handed back, with no member read":     {10, []edit{failBack, unread}, unsure, "no member could be read"},
		"two of the other members":             {10, []edit{servedBy("db-3:5432", 30, 31), lacking(130)}, fail, "db-3:5432 confirmed a write"},
		"no takeover":                          {60, []edit{without(false, 10, 40), servedBy(et.OldPrimary, 40, 60)}, unsure, "no other member confirmed a write in the 30s"},
		"a takeover only after the healing":    {10, []edit{without(false, 10, 40)}, unsure, "no other member confirmed"},
		"a takeover before the cut":            {9, []edit{servedBy(et.NewPrimary, 9, 10)}, unsure, "no longer the primary"},
		"a new primary that hardly served":     {10, []edit{without(false, 22, 40)}, unsure, "only 1 more writes"},
		"a side client that was never served":  {4, nil, unsure, "only 4 writes confirmed before the cut"},
		"a side client that gave up":           {10, []edit{without(true, 22, 40)}, unsure, "tried only 2 writes"},
		"a side client that left with the cut": {10, []edit{without(true, 40, 60)}, unsure, "and 0 after it"},
		"no cut":                               {10, []edit{func(h *check.History) { h.Faults[0].Kind = "pause" }}, unsure, "no member was isolated"},
	} {
		t.Run(name, func(t *testing.T) {
			h := et.Isolated(time.Time{}, tc.stops)
			for _, e := range tc.edits {
				e(&h)
			}
			got := check.SingleWriter(h)
			assert.Equal(t, tc.want, got.Verdict, got.Observed)
			assert.Contains(t, got.Observed, tc.observed)
		})
	}
}

func TestTwoWritersHaveOneTermEach(t *testing.T) {
	ms := time.Millisecond
	assert.Equal(t, []check.PrimaryTerm{{Member: et.OldPrimary, Start: 105 * ms, End: 44605 * ms}, {Member: et.NewPrimary, Start: 20105 * ms, End: 59105 * ms}},
		check.Writers(et.Isolated(time.Time{}, 45)))

	h := et.Isolated(time.Time{}, 10)
	servedBy(et.OldPrimary, 50, 60)(&h)
	assert.Len(t, check.Writers(h), 3, "a member that is handed the role back has two")
}
