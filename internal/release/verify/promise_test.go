package verify

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestThePromiseIsTheSameEverywhere(t *testing.T) {
	const profile = "engine: postgres\nmaxLostWrites: 5"
	five := et.Asynchronous(5)
	lenient := func(h *check.History) {
		h.Promise = evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: 9}
	}
	for name, tc := range map[string]struct {
		run  et.Run
		want string
	}{
		"synchronous":       {et.Run{Profile: "engine: postgres", Edit: et.Postgres}, "[]"},
		"asynchronous":      {et.Run{Profile: "extends: base.yaml", Extends: []string{profile}, Edit: five, EditHistory: et.LoseAtFailover}, "[]"},
		"the limit removed": {et.Run{Profile: "maxLostWrites: null", Extends: []string{profile}, Edit: et.Postgres}, "[]"},

		"a lenient history":            {et.Run{Edit: five, EditHistory: lenient}, "another promise than that of run.json: asynchronous replication with the limit 9"},
		"a lenient history of MongoDB": {et.Run{EditHistory: lenient}, "another promise than that of run.json"},
		"a higher limit":               {et.Run{Profile: profile, Edit: et.Asynchronous(9)}, "lose 9 confirmed writes, but inputs/profile.yaml allows 5"},
		"another engine":               {et.Run{Profile: "engine: postgres"}, "has the engine mongodb, but inputs/profile.yaml has postgres"},
		"undeclared":                   {et.Run{Edit: func(r *evidence.Run) { five(r); r.Declarations = nil }}, "does not fit its declarations"},
		"asynchronous MongoDB":         {et.Run{Edit: func(r *evidence.Run) { five(r); r.Engine = "" }}, "no profile of the engine mongodb can make"},
		"no promise":                   {et.Run{Edit: func(r *evidence.Run) { r.Engine = evidence.EnginePostgres }}, "no profile of the engine postgres can make"},
		"a hidden loss": {
			et.Run{Edit: five, EditHistory: et.LoseAtFailover, EditScenario: func(s *evidence.Scenario) { s.Measurements[0].Value = 0 }},
			"does not report the 2 confirmed writes lost at a failover",
		},
	} {
		r, err := Run(et.Seal(t, tc.run))
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(r.Damage), tc.want, name)
	}
}
