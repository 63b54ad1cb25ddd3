package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

func TestNotExposed(t *testing.T) {
	given := Exposure{Object: "Database db", Field: "spec.password", Secret: "app/password", Encoding: "raw", Given: true}
	inEvent := Exposure{Object: "Event e", Field: "message", Secret: "root/password", Encoding: "url"}
	copied := func(byOperator bool) Exposure {
		return Exposure{Object: "Pod db-0", Field: "spec.containers[0].args[1]", Secret: given.Secret, Encoding: "raw", OperatorMade: byOperator}
	}
	found := func(list ...Exposure) Exposures { return Exposures{Found: list, Secrets: 2, Objects: 9} }
	for name, c := range map[string]struct {
		record   Exposures
		want     evidence.Verdict
		observed string
	}{
		"nothing found":                    {found(), evidence.Pass, "none of 2 secret values"},
		"in an Event":                      {found(inEvent), evidence.Fail, "Event e holds root/password (url) in message"},
		"given, and copied by Kubernetes":  {found(given, copied(false)), evidence.Pass, "apart from 2 fields"},
		"given, and copied by an operator": {found(given, copied(true)), evidence.Fail, "Pod db-0 holds"},
		"another secret was given":         {found(given, inEvent), evidence.Fail, "Event e"},
		"a gap":                            {Exposures{Secrets: 2, Objects: 9, Gaps: []string{"forbidden"}}, evidence.Inconclusive, "forbidden"},
		"a gap hides no finding":           {Exposures{Found: []Exposure{inEvent}, Gaps: []string{"forbidden"}}, evidence.Fail, "Event e"},
		"no object":                        {Exposures{Secrets: 2}, evidence.Inconclusive, "no object"},
		"no secret":                        {Exposures{Objects: 9}, evidence.Inconclusive, "no secret"},
		"no secret, and no account":        {Exposures{Objects: 9, NoAccounts: true}, evidence.Skipped, "no secret"},
	} {
		got := NotExposed(c.record)
		assert.Equal(t, c.want, got.Verdict, name)
		assert.Contains(t, got.Observed, c.observed, name)
	}
}
