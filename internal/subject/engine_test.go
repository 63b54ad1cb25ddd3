package subject

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

const (
	ofBuiltin    = "extends: builtin:operator\n"
	asynchronous = "declares: {asynchronous-replication: its default}\n"
	// ofPostgres ends inside database.
	ofPostgres = ofBuiltin + `engine: postgres
database:
  host: null
  replicaSet: null
  application: {authSource: null}
  admin: {authSource: null}
`
	withService = ofPostgres + "  service: '{{ .Name }}-rw.{{ .Namespace }}.svc:5432'\n"
)

func TestAProfilesEngineAndPromise(t *testing.T) {
	for profile, want := range map[string][]any{
		ofBuiltin:                      {evidence.EngineMongoDB, evidence.Promise{}, 5432},
		withService + "  port: 6432\n": {evidence.EnginePostgres, evidence.Promise{Replication: evidence.Synchronous}, 6432},
		withService + asynchronous + "maxLostWrites: 0":   {evidence.EnginePostgres, evidence.Promise{Replication: evidence.Asynchronous}, 5432},
		withService + asynchronous + "maxLostWrites: 200": {evidence.EnginePostgres, evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: 200}, 5432},
	} {
		s, err := load(t, profile)
		require.NoError(t, err, profile)
		assert.Equal(t, want, []any{s.EngineName(), s.Promise(), s.Database.MemberPort()})
		assert.NoError(t, s.NoData())
	}
}

func TestFieldsThatDoNotFitTheEngineAreRefused(t *testing.T) {
	for profile, want := range map[string]string{
		ofBuiltin + "engine: postgresql":                 `engine.*"postgresql" is not mongodb or postgres`,
		ofBuiltin + asynchronous + "maxLostWrites: 1":    "asynchronous-replication.*is not for MongoDB",
		ofBuiltin + "database: {service: 'db:5432'}":     "database.service.*is only for the engine postgres",
		ofBuiltin + "database: {port: 27017}":            "database.port.*give the port in database.host",
		ofBuiltin + "engine: postgres":                   "(?s)database.host.*is only for the engine mongodb.*database.replicaSet.*authSource",
		ofPostgres:                                       "database.service",
		ofPostgres + "  service: db-rw":                  `database.service.*"db-rw" is not a host and a port`,
		withService + "  port: 65536":                    "database.port.*65536 is no port",
		withService + asynchronous:                       "maxLostWrites.*is required with the declaration",
		withService + "maxLostWrites: 5":                 "maxLostWrites.*needs the declaration",
		withService + asynchronous + "maxLostWrites: -1": "maxLostWrites.*cannot be negative",
	} {
		_, err := load(t, profile)
		require.Error(t, err, profile)
		assert.Regexp(t, want, err.Error())
	}
}
