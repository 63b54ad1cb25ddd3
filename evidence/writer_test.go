package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSealedRun(t *testing.T) {
	out := filepath.Join(t.TempDir(), "new folder", "out")
	dir := failedRun(t, out)
	run := intact(t, filepath.Join(out, latestLink)).Run

	assert.Equal(t, filepath.Base(dir), run.ID)
	assert.Regexp(t, `^[0-9a-z][-0-9a-z]{0,61}[0-9a-z]$`, run.ID, "a label value")
	assert.Equal(t, Fail, run.Verdict)
	assert.Equal(t, []Summary{{"standalone", Pass, 1.5, false}, {"cluster", Fail, 1.5, false}}, run.Scenarios)
	assert.Equal(t, "fail", string(readFile(t, dir, ReportMarkdown)))
	end := readChain(t, out).ends[run.ID]
	assert.Equal(t, Fail, end.Verdict)
	assert.Equal(t, hashOf(readFile(t, dir, runFile)), end.RunSHA256)

	check := exec.Command("sha256sum", "--strict", "-c", sumsFile)
	check.Dir, check.Env = dir, append(os.Environ(), "LC_ALL=C")
	output, err := check.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, `cluster.evidence.json: OK
cluster/logs/db-0 é.log: OK
inputs/attempts.jsonl: OK
inputs/profile.yaml: OK
report.md: OK
run.json: OK
standalone.evidence.json: OK
`, string(output))
}

func TestSealDerivesWhatTheCallerClaims(t *testing.T) {
	w := begin(t, t.TempDir(), "a", "b", "c")
	s := scenarioWith("a", Skipped)
	s.Verdict, s.Measurements = Pass, []Measurement{{Name: "ratio", Value: math.NaN()}, {Name: "writes", Value: 3}}
	s.Checks[0].Observed = "invalid \xff"
	require.NoError(t, w.WriteScenario(s))
	require.NoError(t, w.WriteScenario(scenarioWith("b", Pass)))
	var given []Scenario
	run, err := w.Seal(Run{Verdict: Pass, Scenarios: []Summary{{Scenario: "a", Verdict: Pass, Requested: true}}},
		func(_ Run, scenarios []Scenario, _ fs.FS) (map[string][]byte, error) {
			given = scenarios
			return nil, nil
		})
	require.NoError(t, err)
	assert.Equal(t, Inconclusive, run.Verdict)
	assert.Equal(t, Summary{"a", Skipped, 1.5, true}, run.Scenarios[0])
	assert.Equal(t, []string{"c"}, run.NotRun)
	assert.Equal(t, intact(t, w.Dir()).Scenarios, given, "reports see what a later reader sees")
	assert.Equal(t, []Measurement{{Name: "writes", Value: 3}}, given[0].Measurements)
}

func TestFileAppearsOnlyWhenClosed(t *testing.T) {
	w := begin(t, t.TempDir())
	file, err := w.Create("a/log")
	require.NoError(t, err)
	_, err = file.Write([]byte("text"))
	require.NoError(t, err)
	assert.NoFileExists(t, w.path("a/log"))
	require.ErrorIs(t, w.WriteFile("a/log", nil), fs.ErrExist)

	require.NoError(t, file.Close())
	require.NoError(t, file.Close())
	require.ErrorIs(t, w.WriteFile("a/log", nil), fs.ErrExist)
	_, err = file.Write([]byte("more"))
	require.ErrorIs(t, err, fs.ErrClosed)
	assert.Equal(t, "text", string(readFile(t, w.path("a/log"))))
}

func TestLostFileKeepsTheRunFromPassing(t *testing.T) {
	w := begin(t, t.TempDir(), "a")
	require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
	file, err := w.Create("a/log")
	require.NoError(t, err)
	require.NoError(t, w.WriteFile("b", nil))
	require.Error(t, w.WriteFile("b/under-a-file", nil))

	run := seal(t, w)
	assert.Equal(t, Inconclusive, run.Verdict)
	require.Len(t, run.Problems, 2)
	assert.Contains(t, run.Problems[0], "a/log could not be saved: it was still open")
	assert.Contains(t, run.Problems[1], "b/under-a-file could not be saved")
	require.Error(t, file.Close())
	intact(t, w.Dir())
}

func TestFinishedRunIsLeftAlone(t *testing.T) {
	out := t.TempDir()
	w := begin(t, out)
	seal(t, w)
	chain := readFile(t, out, attemptsFile)
	require.ErrorIs(t, w.WriteFile("late", nil), errClosed)
	require.ErrorIs(t, w.WriteScenario(scenarioWith("late", Pass)), errClosed)
	_, err := w.Seal(testRun(), nil)
	require.ErrorIs(t, err, errClosed)
	require.NoError(t, w.Abort("deferred"))
	assert.Equal(t, chain, readFile(t, out, attemptsFile))
	intact(t, w.Dir())
}

func TestBadNamesAreRefused(t *testing.T) {
	out := t.TempDir()
	w := begin(t, out)
	for _, path := range []string{
		"", ".", "-", "../x", "a/../b", out + "/x", "a//b", `a\b`, "a\nb", "\xff", "inputs",
		runFile, sumsFile, ReportHTML, chainCopy, "x.evidence.json", "run.json/x", unfinishedDir + "/x",
	} {
		assert.Error(t, w.WriteFile(path, nil), "%q", path)
	}
	require.ErrorContains(t, w.WriteScenario(scenarioWith("../x", Pass)), "scenario name")
	assert.Len(t, seal(t, w).Files, 2, "the chain and the report")
	_, err := Begin(out, Attempt{Scenarios: []string{"a", "a"}})
	require.ErrorContains(t, err, "named twice")
	_, err = Begin(filepath.Join(out, attemptsFile), Attempt{})
	require.ErrorContains(t, err, "not a directory")
}

func TestFailedReportsDoNotCostTheEvidence(t *testing.T) {
	for _, renderErr := range []error{errors.New("no template"), nil} {
		w := begin(t, t.TempDir(), "a")
		require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
		run, err := w.Seal(testRun(), func(Run, []Scenario, fs.FS) (map[string][]byte, error) {
			return map[string][]byte{ReportMarkdown: []byte("pass"), "summary.txt": nil}, renderErr
		})
		require.NoError(t, err)
		assert.Equal(t, Inconclusive, run.Verdict)
		assert.NoFileExists(t, w.path(ReportMarkdown))
		intact(t, w.Dir())
	}
}

func TestAbortAfterAFailedSealKeepsTheFailure(t *testing.T) {
	out := t.TempDir()
	w := begin(t, out, "a")
	require.NoError(t, w.WriteScenario(scenarioWith("a", Fail)))
	_, err := w.Seal(Run{Images: []Image{{Role: RoleOperator, Manifest: "sha256:other"}}}, nil)
	require.ErrorContains(t, err, "but the run names sha256:other")
	require.NoError(t, w.Abort("not sealed"))

	end := readChain(t, out).ends[w.ID()]
	assert.Equal(t, Fail, end.Verdict)
	assert.Equal(t, "not sealed", end.Reason)
	assert.FileExists(t, w.path("a"+scenarioSuffix))
	assert.NoFileExists(t, filepath.Join(out, latestLink))
}

func TestLatestThatIsNoLinkIsKept(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(out, latestLink), []byte("mine"), 0o644))
	w := begin(t, out)
	_, err := w.Seal(testRun(), nil)
	require.ErrorContains(t, err, "is not a link")
	assert.Equal(t, "mine", string(readFile(t, out, latestLink)))
	intact(t, w.Dir())
}

func TestRunsAndScenariosSideBySide(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			w, err := Begin(out, Attempt{Image: testImage})
			if !assert.NoError(t, err) {
				return
			}
			var writes sync.WaitGroup
			for i := range 4 {
				writes.Go(func() { assert.NoError(t, w.WriteFile(fmt.Sprintf("shared/logs/%d", i), nil)) })
				writes.Go(func() { assert.NoError(t, w.WriteScenario(scenarioWith(fmt.Sprint(i), Pass))) })
			}
			writes.Wait()
			_, err = w.Seal(testRun(), nil)
			assert.NoError(t, err)
		})
	}
	runs.Wait()
	ends := readChain(t, out).ends
	require.Len(t, ends, 8)
	for id := range ends {
		run := intact(t, filepath.Join(out, id)).Run
		assert.Equal(t, Pass, run.Verdict)
		assert.Len(t, run.Files, 9)
	}
	intact(t, filepath.Join(out, latestLink))
}
