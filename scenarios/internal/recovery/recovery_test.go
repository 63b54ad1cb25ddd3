package recovery

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestAnAccountThatBothHadIsNotTheSources(t *testing.T) {
	admin, app := sdk.Account{Username: "admin", Password: "a"}, sdk.Account{Username: "app", Password: "b"}
	source := &sdk.Database{Admin: admin, Application: app}
	target := &sdk.Database{Admin: admin, Application: sdk.Account{Username: "app", Password: "c"}}
	require.Equal(t, []sdk.Account{app}, onlyOf(source, target))
}

func TestBroughtAccountsMustAllWork(t *testing.T) {
	in, out, broken := login{}, login{answer: errNoLogin}, login{answer: io.EOF}
	judge := func(brought, first, second, replaced login) evidence.Verdict {
		return scenariotest.VerdictOf(t, judgeBrought([]login{brought}, [2]login{first, second}, replaced))
	}
	assert.Equal(t, evidence.Pass, judge(in, in, out, out))
	assert.Equal(t, evidence.Pass, judge(in, out, in, out))
	assert.Equal(t, evidence.Fail, judge(out, in, out, out), "one is missing")
	assert.Equal(t, evidence.Fail, judge(in, out, out, out), "neither password works")
	assert.Equal(t, evidence.Fail, judge(in, in, out, in), "the old password still works")
	assert.Equal(t, evidence.Inconclusive, judge(in, broken, out, out))
	assert.Equal(t, evidence.Inconclusive, judge(in, out, broken, out))
}

var (
	errNoLogin   = &engine.Refusal{Reason: engine.LoginRefused, Err: io.EOF}
	errUnrelated = errors.New("something else")
)

func TestOnlyAPrefixThatEndsAmongTheWritesIsAPointInTime(t *testing.T) {
	first := func(n int, without ...int) (held []int) {
		for i := -engine.BallastRecords; i < n; i++ {
			if !slices.Contains(without, i) {
				held = append(held, i)
			}
		}
		return held
	}
	busy := sequence{before: 4, total: 100}
	verdict := func(l sequence, held []int) evidence.Verdict {
		_, err := l.judgePrefix(held)
		return scenariotest.VerdictOf(t, err)
	}
	assert.Equal(t, evidence.Pass, verdict(busy, first(50)))
	assert.Equal(t, evidence.Fail, verdict(busy, first(50, 48)), "one collection is ahead")
	assert.Equal(t, evidence.Fail, verdict(busy, first(50, -7)), "old data is missing")
	assert.Equal(t, evidence.Fail, verdict(busy, first(3)), "older than the request")
	assert.Equal(t, evidence.Fail, verdict(busy, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(busy, first(4)), "the writes began too late")
	assert.Equal(t, evidence.Inconclusive, verdict(busy, first(100)), "they ended too soon")
	assert.Equal(t, evidence.Inconclusive, verdict(sequence{before: 4, total: 10}, first(6)))
	assert.Equal(t, evidence.Inconclusive, verdict(sequence{4, 100, errUnrelated}, first(50)))

	assert.NoError(t, busy.judgeWhole(first(100)))
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, busy.judgeWhole(first(50))), "the source was rolled back")
}

func TestTheTargetMustKeepItsAccountsAndGainNone(t *testing.T) {
	verdict := func(change func(*testAccounts, *accountFindings)) evidence.Verdict {
		a := testAccounts{listed: []string{"auditor"}, changes: leastChanges}
		f := accountFindings{
			foreign: []login{{answer: errNoLogin}}, own: []login{{}}, controls: []login{{}},
			source: []string{"auditor", "source-only"}, target: []string{"auditor", "a new binding"},
		}
		change(&a, &f)
		return scenariotest.VerdictOf(t, a.judge(f))
	}
	assert.Equal(t, evidence.Pass, verdict(func(*testAccounts, *accountFindings) {}))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.foreign[0].answer = nil }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.own[0].answer = errNoLogin }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.target = f.source }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(_ *testAccounts, f *accountFindings) { f.foreign[0].answer = errUnrelated }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(_ *testAccounts, f *accountFindings) { f.controls[0].answer = errNoLogin }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(a *testAccounts, _ *accountFindings) { a.changes = 0 }))
	assert.Equal(t, evidence.Skipped, verdict(func(_ *testAccounts, f *accountFindings) { f.shared = true }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.shared, f.foreign[0].answer = true, nil }))
}

func TestARestoreMustBeRefusedForItsOwnReasonAndLeaveNothingOpen(t *testing.T) {
	for _, reason := range []string{sdk.RefusedNotEmpty, sdk.RefusedDamaged} {
		verdict := func(ended error) evidence.Verdict {
			return scenariotest.VerdictOf(t, judgeRefused("it", ended, reason))
		}
		assert.Equal(t, evidence.Pass, verdict(&sdk.Refusal{Reason: reason}))
		assert.Equal(t, evidence.Fail, verdict(nil))
		assert.Equal(t, evidence.Fail, verdict(&sdk.Stall{}), "no clear condition")
		assert.Equal(t, evidence.Inconclusive, verdict(&sdk.Refusal{Reason: "other"}))
	}
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, &sdk.Refusal{}), "a refusal that no check wants")
	assert.NoError(t, judgeRemains(nil, nil))
	assert.NoError(t, judgeRemains([]string{"half"}, errNoLogin))
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeRemains([]string{"half"}, nil)))
}

func TestTheStampMustBeOfTheSameMomentAsTheWrites(t *testing.T) {
	held := make([]int, engine.BallastRecords+40)
	for stamp, want := range map[int]evidence.Verdict{40: evidence.Pass, 38: evidence.Pass, 36: evidence.Fail, 42: evidence.Fail} {
		assert.Equal(t, want, scenariotest.VerdictOf(t, judgeStamp(held, stamp)), stamp)
	}
}
