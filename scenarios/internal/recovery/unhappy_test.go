package recovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func newT(f sdk.Fixture) *sdk.T {
	return &sdk.T{Fixture: f, Recorder: sdk.NewRecorder("s", scenariotest.Healthy{}, func(string) {})}
}

// setUpLog notes what is asked for, up to the first look at the bucket.
type setUpLog struct {
	sdk.Fixture
	asked []string
}

func (*setUpLog) StartS3(context.Context) (sdk.Store, error) {
	return sdk.Store{Endpoint: "http://server"}, nil
}

func (f *setUpLog) Start(_ context.Context, _ string, args sdk.Args) (sdk.Operation, error) {
	f.asked = append(f.asked, fmt.Sprint(args.Name, " ", args.Members, " ", args.Store.Endpoint))
	return scenariotest.Operation(nil), nil
}

func (*setUpLog) StartAgent(_ context.Context, a sdk.Agent) (*sdk.AgentPod, error) {
	if a.Name != gatePod {
		return nil, io.EOF
	}
	return &sdk.AgentPod{IP: "gate", Dialer: &setUpLog{}}, nil
}

func TestOnlySuite2HasTheGateTheNeighbourAndThreeMembers(t *testing.T) {
	for suite, want := range map[int][]string{
		1: {"source 1 http://server", "target 1 http://server", "spare 1 http://server"},
		2: {"source 3 http://gate:8333", "target 3 http://gate:8333", "spare 1 http://gate:8333", "source-b 1 http://gate:8333"},
	} {
		f := &setUpLog{}
		require.ErrorIs(t, Scenario().InSuite(suite).Run(t.Context(), newT(f)), io.EOF)
		assert.ElementsMatch(t, want, f.asked)
	}
}

// historyOf reads a word for each report: a backup's name, then + if it is good, ! if it has failed, and - if it is removed.
func historyOf(text string) (h history) {
	for i, word := range strings.Fields(text) {
		has := func(sign string) bool { return strings.Contains(word, sign) }
		h = append(h, report{sdk.Backup{Name: word[:1], Good: has("+"), Failed: has("!"), Removed: has("-")}, i})
	}
	return h
}

func TestAPlanMayRemoveAGoodBackupOnlyForEnoughNewerOnes(t *testing.T) {
	for text, want := range map[string]evidence.Verdict{
		"a+ b+ c! d+ a+- a-":    evidence.Pass,
		"a+ b+ c! c!- d+ a-":    evidence.Pass,
		"a+ b+ c+ d+ b- a-":     evidence.Pass,
		"a+ b+ c+ a- d+ b- a-":  evidence.Pass,
		"a+ b+ c! a+-":          evidence.Fail,
		"a+ b+ c a- c+":         evidence.Fail,
		"a+ b+ c+ c+-":          evidence.Fail,
		"a+ b+ c+ b-":           evidence.Fail,
		"a+ b+ c+ a- b- d+ e+":  evidence.Fail,
		"a b c c+ b+ a+ c+- d+": evidence.Fail,
	} {
		assert.Equal(t, want, scenariotest.VerdictOf(t, judgePruning(historyOf(text), 2)), text)
	}
}

func TestASpoiledBackupMustFailOrRestore(t *testing.T) {
	broken := judgeDrillRefusal(&sdk.Refusal{Reason: sdk.RefusedDamaged})
	for name, c := range map[string]struct {
		said            string
		doubt, restored error
		want            evidence.Verdict
	}{
		"failed":                      {"a a!", nil, broken, evidence.Pass},
		"made again":                  {"a a+", nil, nil, evidence.Pass},
		"good, and does not restore":  {"a a+", nil, broken, evidence.Fail},
		"good only for a moment":      {"a+ a!", nil, broken, evidence.Fail},
		"broken without the fault":    {"a+", io.EOF, broken, evidence.Fail},
		"never ends":                  {"a", &sdk.Stall{}, nil, evidence.Fail},
		"failed without the fault":    {"a!", io.EOF, nil, evidence.Inconclusive},
		"good without the fault":      {"a+", io.EOF, nil, evidence.Inconclusive},
		"removed":                     {"a a-", nil, nil, evidence.Inconclusive},
		"the target is in the way":    {"a+", nil, judgeDrillRefusal(&sdk.Refusal{Reason: sdk.RefusedNotEmpty}), evidence.Inconclusive},
		"the profile names no worker": {"", errors.ErrUnsupported, nil, evidence.Skipped},
	} {
		_, err := spoiledBackup{name: "a", doubt: c.doubt}.verdict(historyOf(c.said).fateOf("a"), func() error { return c.restored })
		assert.Equal(t, c.want, scenariotest.VerdictOf(t, err), name)
	}
}

func TestABackupMustHoldItsOwnDatabaseAtItsOwnTime(t *testing.T) {
	o := &origin{written: []writtenMark{{1, nil}, {2, []string{"a"}}, {3, []string{"a", "b"}}}}
	b := historyOf("a a+ b b+ b+").fateOf("b")
	for got, want := range map[engine.Mark]evidence.Verdict{
		{Database: "source", Number: 2}: evidence.Pass, {Database: "source", Number: 3}: evidence.Pass,
		{Database: "source", Number: 1}: evidence.Fail, {Database: "source", Number: 4}: evidence.Fail, {Database: "source-b", Number: 2}: evidence.Fail, {}: evidence.Fail,
	} {
		assert.Equal(t, want, scenariotest.VerdictOf(t, judgeMark(got, "source", o.firstMark("b"), b.lastMark)), got)
	}
}

func TestAPlanMustLeaveOtherBackupsAlone(t *testing.T) {
	others := []string{"a", "b"}
	require.NoError(t, judgeNoneRemoved(historyOf("a+ b! b- c+ c-"), others))
	require.True(t, sdk.IsViolation(judgeNoneRemoved(historyOf("a+ c+ a-"), others)))
	require.Equal(t, []string{"rewritten", "gone"}, changedKeys(
		[]minio.ObjectInfo{{Key: "same"}, {Key: "rewritten"}, {Key: "gone"}}, []minio.ObjectInfo{{Key: "same"}, {Key: "rewritten", ETag: "2"}, {Key: "new"}}))
}

func TestEveryDatabaseMustComeBack(t *testing.T) {
	assert.Equal(t, evidence.Pass, scenariotest.VerdictOf(t, judgeDatabase("d", true, nil)))
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeDatabase("d", true, engine.ErrAbsent)))
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeDatabase("d", true, io.EOF)))
}

func TestOnlyTheSidecarWhoseUploadIsHeldIsKilled(t *testing.T) {
	workers := []sdk.BackupWorker{{IP: "idle"}, {IP: "gave up"}, {IP: "waiting"}}
	held := s3gate.Report{Struck: map[string]int{"gave up": 1, "waiting": 1, "another's": 1}, Abandoned: map[string]int{"gave up": 1}}
	worker, err := uploader(workers, held)
	require.NoError(t, err)
	require.Equal(t, "waiting", worker.IP)
	_, err = uploader(workers[:2], held)
	require.Error(t, err)
}

type stubGate struct {
	rule   s3gate.Rule
	struck int
}

func (g *stubGate) Set(_ context.Context, rule s3gate.Rule) error {
	g.rule = rule
	return nil
}

func (g *stubGate) Report(context.Context) (s3gate.Report, error) {
	return s3gate.Report{Struck: map[string]int{"client": g.struck}}, nil
}

func TestARuleThatStruckNothingIsNoFault(t *testing.T) {
	for struck, want := range []evidence.Verdict{evidence.Inconclusive, evidence.Pass} {
		gate := &stubGate{struck: struck}
		r := &recoveryRun{T: newT(nil), gate: gate}
		_, err := r.underRule(t.Context(), refuseMidway, func() error { return nil })
		assert.Equal(t, want, scenariotest.VerdictOf(t, err))
		assert.Len(t, r.InjectedFaults(), struck)
		assert.Zero(t, gate.rule, "the store works again")
	}
}

func TestABrokenWatchIsNotTheOperatorsStall(t *testing.T) {
	l := &ledger{broken: io.EOF}
	_, err := l.awaitEnd(t.Context(), "a")
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
}
