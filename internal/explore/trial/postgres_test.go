//go:build e2e

package trial

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

// onLoopback is the fixture and the sound surroundings of one database.
type onLoopback struct {
	sdk.Fixture
	db *sdk.Database
}

func (f onLoopback) Database(context.Context, sdk.Args) (*sdk.Database, error) { return f.db, nil }
func (onLoopback) Disturbed(context.Context) error                             { return nil }
func (onLoopback) Healthy(context.Context, time.Time) error                    { return nil }

func TestALostPostgreSQLRowIsFoundAtTheNextStep(t *testing.T) {
	c := pgtest.Start(t, pgtest.Options{})
	f := onLoopback{db: c.Database()}
	r := &Trial{Record: &oracle.Trial{}, t: &sdk.T{Fixture: f, Recorder: sdk.NewRecorder("trial", f, func(string) {})}}
	require.NoError(t, r.addData(t.Context(), sdk.Args{}, 1, "uid"))
	require.NoError(t, r.addData(t.Context(), sdk.Args{}, 2, "uid"))
	c.Servers[0].SQL("DELETE FROM explore WHERE id = 7")
	require.NoError(t, r.addData(t.Context(), sdk.Args{}, 3, "uid"))

	checks := r.t.Finish(nil).Checks
	require.Len(t, checks, 1)
	assert.Equal(t, evidence.Fail, checks[0].Verdict)
	assert.Contains(t, checks[0].Observed, "after step 3, 1 of 60 documents are lost")
}
