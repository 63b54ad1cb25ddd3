package runflags

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/sdk"
)

const postgres = `engine: postgres
database: {host: null, replicaSet: null, service: "db-rw:5432", application: {authSource: null}, admin: {authSource: null}}`

func TestARunHasTheScenariosAndChecksOfItsEngine(t *testing.T) {
	r := parsed(t, variant(t, postgres), "--sizes=3,4,3")
	o, err := r.ForNames(nil)
	require.NoError(t, err)
	checks := map[string][]string{}
	for _, s := range o.Scenarios {
		checks[s.Name] = s.Checks
	}
	assert.NotContains(t, checks, "binding")
	assert.Contains(t, checks["standalone"], "data.sql-round-trip")
	assert.NotContains(t, checks["standalone"], "data.bson-round-trip")
	assert.Contains(t, checks["scaling"], "scale.4-3")

	_, err = r.ForNames([]string{"chaos", "binding"})
	assert.ErrorContains(t, err, "the engine postgres has no scenario binding; its scenarios are standalone, ")
	assert.NotContains(t, scenarios.Builtin()[0].Checks, "data.sql-round-trip")
}

func TestAProgramsScenariosMustBeForTheEngine(t *testing.T) {
	r := parsed(t, variant(t, postgres))
	mongoOnly, common := sdk.Check{ID: "own.bson", Engine: evidence.EngineMongoDB}, sdk.Check{ID: "own.common"}
	both := scenarios.Scenario{Name: "own", NeedsData: true, Engines: evidence.Engines()}
	suite, err := scenarios.SuiteFor(evidence.EnginePostgres, 1)
	require.NoError(t, err)
	o, err := r.ForScenarios(append([]scenarios.Scenario{both.With(mongoOnly, common), {Name: "no-data", Checks: []string{"a"}}}, suite...))
	require.NoError(t, err)
	assert.Equal(t, [][]string{{common.ID}, {"a"}}, [][]string{o.Scenarios[0].Checks, o.Scenarios[1].Checks})

	for want, s := range map[string]scenarios.Scenario{
		"name it in the scenario's Engines":     {Name: "own", NeedsData: true, Checks: []string{"a"}},
		"has no check for the profile's engine": both.With(mongoOnly),
		`scenarios.SuiteFor("postgres", 1)`:     scenarios.Builtin()[0],
	} {
		_, err := r.ForScenarios([]scenarios.Scenario{s})
		assert.ErrorContains(t, err, want)
	}
}
