package sdk

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/wait"
)

type weather struct{ disturbed, sick error }

func (w *weather) Disturbed(context.Context) error          { return w.disturbed }
func (w *weather) Healthy(context.Context, time.Time) error { return w.sick }

// verdictFor is the verdict that a check gets for an error, in an environment that is sound.
func verdictFor(t *testing.T, err error) evidence.Verdict { return verdictIn(t, &weather{}, err) }

func verdictIn(t *testing.T, env Environment, errs ...error) evidence.Verdict {
	r := NewRecorder("s", env, func(string) {})
	for _, err := range errs {
		r.Check(t.Context(), "id", "", func() (string, error) { return "", err })
	}
	checks := r.Finish([]string{"id"}).Checks
	require.Len(t, checks, 1)
	return checks[0].Verdict
}

func TestBlame(t *testing.T) {
	broke, seen := errors.New("broke"), Violation("seen")
	require.Equal(t, evidence.Pass, verdictFor(t, nil))
	require.Equal(t, evidence.Inconclusive, verdictFor(t, broke))
	require.Equal(t, evidence.Fail, verdictFor(t, errors.Join(broke, fmt.Errorf("member: %w", seen))))
	require.Equal(t, evidence.Skipped, verdictFor(t, fmt.Errorf("%w: no renew", errors.ErrUnsupported)))
	require.Equal(t, evidence.Fail, verdictFor(t, &Stall{}))
	require.Equal(t, evidence.Inconclusive, verdictFor(t, Inconclusive(&Stall{})))
	require.Equal(t, evidence.Fail, verdictFor(t, errors.Join(Inconclusive(&Stall{}), &Stall{})), "the operator stalled too")
	require.Equal(t, evidence.Inconclusive, verdictIn(t, &weather{sick: broke}, &Stall{}))
	require.Equal(t, evidence.Fail, verdictIn(t, &weather{sick: broke}, seen))
	require.Equal(t, evidence.Inconclusive, verdictIn(t, &weather{disturbed: broke}, seen))
}

func TestACheckKeepsItsWorstVerdict(t *testing.T) {
	require.Equal(t, evidence.Inconclusive, verdictIn(t, &weather{}), "never made")
	require.Equal(t, evidence.Fail, verdictIn(t, &weather{}, nil, Violation("seen"), errors.New("broke"), nil))
	require.Equal(t, evidence.Skipped, verdictIn(t, &weather{}, errors.ErrUnsupported, nil))
}

func TestAViolationSeenBeforePressureStays(t *testing.T) {
	env := &weather{}
	r := NewRecorder("s", env, func(string) {})
	r.Record(t.Context(), evidence.Check{ID: "before", Verdict: evidence.Fail})
	env.disturbed = errors.New("low disk")
	r.Record(t.Context(), evidence.Check{ID: "after", Verdict: evidence.Fail})
	checks := r.Finish(nil).Checks
	require.Equal(t, evidence.Fail, checks[0].Verdict)
	require.Equal(t, evidence.Inconclusive, checks[1].Verdict)
	require.Contains(t, checks[1].Observed, "low disk")
}

func TestAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := func(context.Context) error { return errors.New("two primaries") }
		require.EqualError(t, Await(t.Context(), "peace", time.Minute, never), "waited 1m0s for peace; last saw: two primaries")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.Equal(t, evidence.Inconclusive, verdictFor(t, Await(ctx, "peace", time.Minute, never)), "an interrupted wait is no stall")

		began := time.Now()
		require.True(t, IsViolation(Await(t.Context(), "peace", time.Minute, func(context.Context) error { return Violation("war") })))
		require.Zero(t, time.Since(began))
	})
}

func TestACauseEndsAWaitAndDecidesTheVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := &weather{sick: errors.New("the processors were full")}
		for _, c := range []struct {
			cause wait.Cause
			env   *weather
			want  evidence.Verdict
			text  string
		}{
			{wait.Cause{Blame: wait.Operator, Certain: true}, busy, evidence.Fail, "why; create: waited 1s"},
			{wait.Cause{Blame: wait.Cluster, Certain: true}, &weather{}, evidence.Inconclusive, "why; create: waited 1s"},
			{wait.Cause{Certain: true}, &weather{}, evidence.Fail, "why; create: waited 1s"},
			{wait.Cause{Certain: true}, busy, evidence.Inconclusive, "why; create: waited 1s"},
			{wait.Cause{Blame: wait.Cluster}, &weather{}, evidence.Inconclusive, "likely cause: why; create: waited 1m0s"},
		} {
			c.cause.Text = "why"
			ctx := wait.With(t.Context(), wait.Watcher{Cause: func(time.Time) *wait.Cause { return &c.cause }})
			blocked := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
			for _, await := range []func(context.Context, string, time.Duration, func(context.Context) error) error{Await, AwaitEvent} {
				verdict, text := NewRecorder("s", c.env, nil).blame(ctx, fmt.Errorf("create: %w", await(ctx, "peace", time.Minute, blocked)))
				require.Equal(t, c.want, verdict, text)
				require.Regexp(t, "^"+c.text, text)
			}
		}
	})
}

type talkative struct{ weather }

func (*talkative) ServerSide(_ context.Context, failure string, _ time.Time) string {
	return failure + ", says the server"
}

func TestOnlyACheckThatDoesNotPassGetsTheServersSide(t *testing.T) {
	r := NewRecorder("s", &talkative{}, nil)
	r.Check(t.Context(), "refused", "", func() (string, error) { return "EOF", nil })
	r.Check(t.Context(), "connected", "", func() (string, error) { return "", errors.New("EOF") })
	checks := r.Finish(nil).Checks
	require.Equal(t, "EOF", checks[0].Observed)
	require.Equal(t, "EOF, says the server", checks[1].Observed)
}
