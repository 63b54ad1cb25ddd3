package evidence

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the published schemas")

var testImage = "sha256:" + strings.Repeat("a", 64)

// scenarioWith returns a scenario whose generic checks passed, and whose own have these verdicts.
func scenarioWith(name string, own ...Verdict) Scenario {
	inputs := []Input{{Name: "harness", SHA256: hashOf([]byte("harness"))}, {Name: "profile", SHA256: hashOf([]byte("profile"))}}
	s := Scenario{Scenario: name, Started: time.Now().UTC(), Seconds: 1.5, Inputs: Inputs{Before: inputs, After: list(inputs)}}
	for _, verdict := range own {
		s.Checks = append(s.Checks, Check{ID: "members.healthy", Verdict: verdict, Expected: "3 members", Observed: "some members"})
	}
	for _, id := range genericChecks {
		s.Checks = append(s.Checks, Check{ID: id, Verdict: Pass})
	}
	return s
}

func testRun() Run {
	return Run{Seed: 1<<64 - 1, Images: []Image{{Role: RoleOperator, Reference: "registry.example/operator", Manifest: testImage}}}
}

func begin(t testing.TB, out string, scenarios ...string) *Writer {
	t.Helper()
	w, err := Begin(out, Attempt{Image: testImage, Scenarios: scenarios})
	require.NoError(t, err)
	return w
}

func verdictReport(run Run, _ []Scenario, _ fs.FS) (map[string][]byte, error) {
	return map[string][]byte{ReportMarkdown: []byte(run.Verdict)}, nil
}

// seal seals a run, and requires it to verify as what Seal returned.
func seal(t testing.TB, w *Writer) Run {
	t.Helper()
	run, err := w.Seal(testRun(), verdictReport)
	require.NoError(t, err)
	require.Equal(t, run, intact(t, w.Dir()).Run)
	return run
}

func intact(t testing.TB, dir string) Verification {
	t.Helper()
	v, err := Verify(dir)
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	return v
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func readChain(t testing.TB, out string) *chain {
	t.Helper()
	c, err := parseChain(readFile(t, out, attemptsFile))
	require.NoError(t, err)
	return c
}

// failedRun seals a run with one passed and one failed scenario, after an attempt that was aborted.
func failedRun(t testing.TB, out string) string {
	t.Helper()
	require.NoError(t, begin(t, out, "cluster").Abort("no lab"))
	w := begin(t, out, "standalone", "cluster")
	require.NoError(t, w.WriteFile("inputs/profile.yaml", []byte("kind: Profile\n")))
	require.NoError(t, w.WriteFile("cluster/logs/db-0 é.log", []byte("a line\n")))
	require.NoError(t, w.WriteScenario(scenarioWith("standalone", Pass)))
	require.NoError(t, w.WriteScenario(scenarioWith("cluster", Fail)))
	seal(t, w)
	return w.Dir()
}
