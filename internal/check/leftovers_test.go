package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

func remaining(name string, class Class, refers ...string) RemainingObject {
	return RemainingObject{Object: name, UID: name, Class: class, For: []string{"db"}, Refers: refers}
}

func TestWhatADeleteMayLeave(t *testing.T) {
	claim, secret, backup, service := remaining("claim", Claim), remaining("secret", Secret), remaining("backup", Backup, "plan"), remaining("service", "")
	plan := RemainingObject{Object: "plan", UID: "plan", Given: true, For: []string{"db"}}
	deletes, retains := DeletedDatabase{UID: "db"}, DeletedDatabase{UID: "db", KeepsClaims: true, KeepsBackups: true}
	for name, c := range map[string]struct {
		db      DeletedDatabase
		objects []RemainingObject
		left    []string
	}{
		"under Delete":                        {deletes, []RemainingObject{claim, secret, service}, []string{"claim", "secret", "service"}},
		"under Retain":                        {retains, []RemainingObject{claim, secret, service}, []string{"service"}},
		"a Secret beside no data":             {retains, []RemainingObject{secret}, []string{"secret"}},
		"a Secret beside a backup":            {retains, []RemainingObject{secret, backup}, nil},
		"what a retained backup owns":         {retains, []RemainingObject{backup, remaining("job", "", "backup"), remaining("pod", "", "job")}, nil},
		"what the profile's plan owns":        {deletes, []RemainingObject{plan, remaining("cron", "", "plan")}, nil},
		"what the operator's Deployment owns": {deletes, []RemainingObject{{UID: "operator", Given: true}, remaining("policy", "", "operator")}, []string{"policy"}},
		"its backups under Delete":            {deletes, []RemainingObject{plan, backup}, []string{"backup"}},
		"two that refer to each other":        {deletes, []RemainingObject{remaining("a", "", "b"), remaining("b", "", "a")}, []string{"a", "b"}},
		"made once for the namespace":         {deletes, []RemainingObject{{Object: "account"}}, nil},
		"shared with a namesake":              {deletes, []RemainingObject{{Object: "users", For: []string{"db", "namesake"}}}, nil},
		"the resource itself":                 {deletes, []RemainingObject{{Object: "db", UID: "db", Given: true}, service}, []string{"db"}},
	} {
		found, _ := Look{Databases: []DeletedDatabase{c.db}, Objects: c.objects}.Sort(false)
		var left []string
		for _, o := range found {
			left = append(left, o.Object)
		}
		assert.Equal(t, c.left, left, name)
	}
}

func TestNothingLeft(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*Leftovers, *Look)
		want     evidence.Verdict
		observed string
	}{
		"a Secret is left": {func(*Leftovers, *Look) {}, evidence.Fail, "secret is left of the deleted database orders"},
		"nothing is":       {func(_ *Leftovers, l *Look) { l.Objects = nil }, evidence.Pass, "none of the 7 objects"},
		"it is declared":   {func(r *Leftovers, _ *Look) { r.SecretsKept = true }, evidence.Pass, "retained: secret"},
		"more than is declared": {
			func(r *Leftovers, l *Look) { r.SecretsKept, l.Objects[0].Class = true, "" }, evidence.Fail, "is left",
		},
		"the operator said that it was done": {func(_ *Leftovers, l *Look) { l.Sick = "busy" }, evidence.Fail, "is left"},
		"it may yet come to it":              {func(_ *Leftovers, l *Look) { l.Sick, l.Databases[0].Finalized = "busy", false }, evidence.Inconclusive, "busy"},
		"slow collection":                    {func(_ *Leftovers, l *Look) { l.Sick, l.Objects[0].Leaving = "busy", true }, evidence.Inconclusive, "busy"},
		"a stuck finalizer":                  {func(_ *Leftovers, l *Look) { l.Objects[0].Leaving = true }, evidence.Fail, "on its way out"},
		"a gap":                              {func(_ *Leftovers, l *Look) { l.Objects, l.Gaps = nil, []string{"--keep"} }, evidence.Inconclusive, "--keep"},
		"no database":                        {func(_ *Leftovers, l *Look) { *l = Look{} }, evidence.Pass, "no database"},
		"no fixture":                         {func(r *Leftovers, _ *Look) { r.Looks = nil }, evidence.Inconclusive, "ended before"},
		"no delete":                          {func(r *Leftovers, _ *Look) { r.Unsupported = "no delete" }, evidence.Skipped, "no delete"},
	} {
		r := Leftovers{Looks: []Look{{
			Databases: []DeletedDatabase{{Name: "orders", UID: "db", Made: 7, Finalized: true}}, Objects: []RemainingObject{remaining("secret", Secret)},
		}}}
		c.change(&r, &r.Looks[0])
		got := NothingLeft(r)
		assert.Equal(t, c.want, got.Verdict, name)
		assert.Contains(t, got.Observed, c.observed, name)
	}
	assert.Contains(t, NothingLeft(Leftovers{SecretsKept: true}).Expected, "(declared: secrets-kept)")
}
