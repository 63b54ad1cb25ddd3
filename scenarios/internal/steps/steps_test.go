package steps

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestOnlyALastingViolationFails(t *testing.T) {
	ends := func(err error) evidence.Verdict {
		return scenariotest.VerdictOf(t, Settle(t.Context(), "it", time.Millisecond, func(context.Context) error { return err }))
	}
	require.Equal(t, evidence.Fail, ends(sdk.Violation("open")))
	require.Equal(t, evidence.Inconclusive, ends(errors.New("no answer")))

	first := sdk.Violation("still open")
	require.NoError(t, Settle(t.Context(), "it", time.Minute, func(context.Context) (err error) {
		err, first = first, nil
		return err
	}))
}

func TestNothingCountsUnderAFaultThatIsNotProven(t *testing.T) {
	lapsed, wrong := errors.New("lapsed"), sdk.Violation("wrong")
	for name, c := range map[string]struct {
		confirms    []error
		found, want error
	}{
		"proven and good":      {nil, nil, nil},
		"proven and bad":       {nil, wrong, wrong},
		"never took effect":    {[]error{lapsed}, nil, lapsed},
		"lapsed under a pass":  {[]error{nil, lapsed}, nil, lapsed},
		"lapsed under a blame": {[]error{nil, lapsed}, wrong, lapsed},
	} {
		t.Run(name, func(t *testing.T) {
			other, fault := &scenariotest.ScriptedFault{}, &scenariotest.ScriptedFault{Confirms: c.confirms}
			err := sdk.Under(t.Context(), func() error { return c.found }, other, fault)
			require.ErrorIs(t, err, c.want)
			require.Equal(t, sdk.IsViolation(c.want), sdk.IsViolation(err))
			require.True(t, fault.Healed && other.Healed)
		})
	}
}

// sparse is the fixture of a profile that has no operations, and whose Secret is missing at first.
type sparse struct {
	sdk.Fixture
	missing int
}

func (*sparse) Supports(string) bool { return false }

func (s *sparse) Database(context.Context, sdk.Args) (*sdk.Database, error) {
	if s.missing--; s.missing >= 0 {
		return nil, errors.Join(apierrors.NewNotFound(corev1.Resource("secrets"), "db-app"))
	}
	return &sdk.Database{}, nil
}

func TestASecretMayComeAfterTheStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := sdk.AwaitDatabase(t.Context(), &sparse{missing: 5}, sdk.Args{})
		require.NoError(t, err)
		require.NotNil(t, db)

		_, err = sdk.AwaitDatabase(t.Context(), &sparse{missing: 1000}, sdk.Args{})
		require.ErrorContains(t, err, "db-app")
		require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
	})
}

func TestAnApplicationShutOutOfItsOwnDatabaseFails(t *testing.T) {
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, JudgeOwn("read", &engine.Refusal{Reason: engine.Forbidden, Err: io.ErrUnexpectedEOF})))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, JudgeOwn("read", io.EOF)))
}

func TestARenewalMustBuyTime(t *testing.T) {
	until := func(day int64) *x509.Certificate { return &x509.Certificate{NotAfter: time.Unix(day*86400, 0).UTC()} }
	authorities := []*x509.Certificate{until(9)}
	saw, err := Extended(until(1), until(2), authorities)
	require.NoError(t, err)
	require.Contains(t, saw, "the end moved from 1970-01-02")
	saw, err = Extended(until(9), until(9), authorities)
	require.NoError(t, err)
	require.Contains(t, saw, "no time was gained")
	_, err = Extended(until(1), until(1), authorities)
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))
}
