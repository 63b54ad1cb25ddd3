package report

import (
	"encoding/xml"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var started = time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return started.Add(time.Duration(seconds) * time.Second) }

func hash(digit string) string { return strings.Repeat(digit, 64) }

func scenario(name string, own ...evidence.Check) evidence.Scenario {
	inputs := []evidence.Input{{Name: "harness", SHA256: hash("1")}}
	s := evidence.Scenario{
		Scenario: name, Started: at(6), Seconds: 40, Checks: own, Inputs: evidence.Inputs{Before: inputs, After: inputs},
		Steps: []evidence.Step{{Name: "create the database", Started: at(6), Seconds: 14}, {Name: "write", Started: at(20), Seconds: 26}},
	}
	for _, id := range []string{"image.running-digest", "inputs.unchanged", "logs.no-secrets", "operator.no-crash", "cleanup.complete"} {
		s.Checks = append(s.Checks, judged(id, evidence.Pass))
	}
	return s
}

func judged(id string, verdict evidence.Verdict) evidence.Check {
	return evidence.Check{ID: id, Verdict: verdict, Expected: "what " + id + " expects", Observed: "what it saw"}
}

func runOf(scenarios ...evidence.Scenario) (evidence.Run, []evidence.Scenario) {
	run := evidence.Run{
		ID: "20260304-100000-0a1b2c3d", Started: started, Seconds: 50, Seed: 7,
		Harness: evidence.Harness{Version: "v0.1.0", SHA256: hash("1")},
		Profile: evidence.Profile{Name: "assay", SHA256: hash("2")},
		Images: []evidence.Image{{
			Role: evidence.RoleOperator, Reference: "registry.example/operator:1.0",
			Index: "sha256:" + hash("3"), Manifest: "sha256:" + hash("4"), Config: "sha256:" + hash("5"),
		}},
		Cluster: evidence.Cluster{Kind: "lab", UID: "c0ffee", Version: "v1.34.3", Nodes: []evidence.Node{
			{Name: "node-1", Architecture: "amd64", Kubelet: "v1.34.3", Runtime: "containerd://2.4.2", Kernel: "6.1.0"},
		}},
		Preflight: []evidence.Reading{{Name: "scratch", Required: "16 GiB", Observed: "52 GiB", OK: true}},
		Steps:     []evidence.Step{{Name: "start the lab", Started: started, Seconds: 6}},
		NotTested: []string{"separate hosts"},
		Files: []evidence.File{
			{Path: "cluster.evidence.json", Size: 2048, SHA256: hash("6")},
			{Path: "cluster/operator log.txt", Size: 9000, SHA256: hash("7")},
		},
	}
	for i, s := range scenarios {
		scenarios[i].Verdict = s.Judge()
		run.Scenarios = append(run.Scenarios, evidence.Summary{Scenario: s.Scenario, Verdict: s.Judge(), Seconds: s.Seconds})
	}
	run.Verdict = run.Judge()
	return run, scenarios
}

func failedRun() (evidence.Run, []evidence.Scenario) {
	chaos := scenario("chaos", judged("fault.took-effect", evidence.Inconclusive), evidence.Check{
		ID: "history.no-lost-write", Verdict: evidence.Fail,
		Expected: "all 812 acknowledged writes are present", Observed: "2 are missing:\nkey 17\nkey 18",
	}, judged("backup.restores", evidence.Skipped))
	chaos.Faults = []evidence.Fault{
		{Kind: "pause", Target: "db-0", Start: at(16), End: at(26), Proofs: []string{"db-0 stopped answering", "db-0 answered again"}},
		{Kind: "partition", Target: "db-1", Start: at(36)},
	}
	chaos.Measurements = []evidence.Measurement{{Name: "longest gap", Value: 12.34567, Unit: "s"}, {Name: "writes", Value: 1234567}}
	chaos.Problems = []string{"interrupted"}
	run, scenarios := runOf(scenario("cluster", judged("members.healthy", evidence.Pass)), chaos)
	run.NotRun = []string{"scaling"}
	run.Sizes, run.Variables = []int{3, 5, 3}, []evidence.Variable{{Name: "tag", Value: "v2", Set: true}}
	run.Declarations = []evidence.Declaration{{Name: "tls-optional", Means: "Plain text is served.", Reason: "the manual", Checks: []string{"tls.plaintext-refused"}}}
	run.Signer = "sha256:" + hash("8")
	run.Provenance = &evidence.Provenance{
		Repository: "example.test/operator", Commit: hash("c")[:40], GoVersion: "go1.26.8", Package: "./cmd/manager", BuildFlags: []string{"-trimpath"},
		Base:    evidence.Image{Reference: "registry.example/operator:0.9", Manifest: "sha256:" + hash("9")},
		Patches: []evidence.File{{Path: "fix.patch", Size: 700, SHA256: hash("a")}},
		Regression: evidence.Regression{Package: "./plan", Run: "TestOrder", Cases: []evidence.RegressionCase{
			{Name: "grow", Before: evidence.Fail, After: evidence.Pass}, {Name: "shrink", Before: evidence.Pass, After: evidence.Pass},
		}},
		Binary: evidence.File{Path: "/manager", Size: 4000, SHA256: hash("b")}, Archive: evidence.File{Path: "operator.tar", Size: 9000, SHA256: hash("d")},
	}
	run.Earlier = []evidence.Outcome{{ID: "20260303-090000-00000001", Started: at(-90000)}}
	return run, scenarios
}

func render(t *testing.T, run evidence.Run, scenarios []evidence.Scenario) map[string]string {
	t.Helper()
	files, err := Render(run, scenarios, fstest.MapFS{})
	require.NoError(t, err)
	texts := map[string]string{}
	for name, data := range files {
		texts[name] = string(data)
	}
	return texts
}

func TestGoldenReports(t *testing.T) {
	run, scenarios := failedRun()
	reports := render(t, run, scenarios)
	for _, name := range []string{evidence.ReportMarkdown, evidence.ReportJUnit} {
		path := filepath.Join("testdata", name)
		// That line grows with the newest suite, and the catalog's tests cover it.
		reports[name] = strings.ReplaceAll(reports[name], catalog.SuiteNote(evidence.EngineMongoDB, 1), "THE NOTE ON SUITE 1")
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(reports[name]), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), reports[name])
	}
}

func TestHTMLLeadsWithTheVerdictAndFailures(t *testing.T) {
	run, scenarios := failedRun()
	html := render(t, run, scenarios)[evidence.ReportHTML]
	rest := html
	for _, want := range []string{
		"<h1>Failed</h1>", "history.no-lost-write", "all 812 acknowledged writes", "2 are missing:\nkey 17", "fault.took-effect",
		"chaos: interrupted", "unfinished", "pause on db-0", "min(25.00%,100% - 3px);width:25.00%", "db-0 stopped answering",
		"no end", "12.35 s", "backup.restores in chaos was skipped", "Not tested: separate hosts", `href="./cluster/operator%20log.txt"`,
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		require.True(t, found, "%q is missing or out of order", want)
	}
	assert.NotRegexp(t, `<script|<link|src=|url\(|ZgotmplZ`, html, "the page is self-contained")
}

func TestJUnitIsGreenOnlyForAPass(t *testing.T) {
	good := judged("members.healthy", evidence.Pass)
	for name, tc := range map[string]struct {
		change           func(*evidence.Scenario)
		runProblems      []string
		failures, errors int
	}{
		"pass":               {change: func(*evidence.Scenario) {}},
		"inconclusive check": {change: func(s *evidence.Scenario) { s.Checks[0].Verdict = evidence.Inconclusive }, errors: 1},
		"cleanup failed":     {change: func(s *evidence.Scenario) { s.Checks[5].Verdict = evidence.Fail }, failures: 1},
		"cleanup not judged": {change: func(s *evidence.Scenario) { s.Checks = s.Checks[:5] }, errors: 1},
		"scenario problem":   {change: func(s *evidence.Scenario) { s.Problems = []string{"evicted"} }, errors: 1},
		"run problem":        {change: func(*evidence.Scenario) {}, runProblems: []string{"disk full"}, errors: 1},
		"all skipped":        {change: func(s *evidence.Scenario) { s.Checks[0].Verdict = evidence.Skipped }, errors: 1},
		"repeated id":        {change: func(s *evidence.Scenario) { s.Checks = append(s.Checks, judged(good.ID, evidence.Fail)) }, failures: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario("cluster", good)
			tc.change(&s)
			run, scenarios := runOf(s)
			run.Problems = tc.runProblems
			text := render(t, run, scenarios)[evidence.ReportJUnit]
			var got junitSuites
			require.NoError(t, xml.Unmarshal([]byte(text), &got))
			assert.Equal(t, junitCounts{strings.Count(text, "<testcase"), tc.failures, tc.errors}, got.junitCounts)
			assert.Equal(t, tc.failures, strings.Count(text, "<failure"))
			assert.Equal(t, tc.errors, strings.Count(text, "<error"))
			assert.Equal(t, 1, strings.Count(text, ` name="members.healthy"`))
		})
	}
}

func TestRunWithoutScenarios(t *testing.T) {
	run := evidence.Run{Verdict: evidence.Inconclusive, Preflight: []evidence.Reading{{Name: "memory", Required: "8 GiB", Observed: "2 GiB"}}}
	for name, text := range render(t, run, nil) {
		assert.Contains(t, text, "preflight memory: required 8 GiB, found 2 GiB", name)
	}
}

// fill sets every plain string under v, so that a field added later is covered as well.
func fill(v reflect.Value, text string) {
	switch {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(text)
	case v.Kind() == reflect.Pointer && !v.IsNil():
		fill(v.Elem(), text)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			fill(v.Index(i), text)
		}
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		for i := range v.NumField() {
			fill(v.Field(i), text)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "\"><script>x</script> ]]> ![a](b) | \x1b[2J\x00\xff\u202e\n```\n# heading"
	run, scenarios := failedRun()
	fill(reflect.ValueOf(&run).Elem(), hostile)
	fill(reflect.ValueOf(scenarios), hostile)
	run.Images[0].Role = evidence.RoleOperator
	reports := render(t, run, scenarios)
	reports["summary"] = Summary(hostile, run, scenarios)
	for name, text := range reports {
		for _, raw := range []string{"\x1b", "\x00", "\xff", "\u202e"} {
			assert.False(t, strings.Contains(text, raw), "%s holds %q", name, raw)
		}
	}
	assert.NotContains(t, reports[evidence.ReportHTML], "<script")
	require.NoError(t, xml.Unmarshal([]byte(reports[evidence.ReportJUnit]), &junitSuites{}))
	outsideCode := regexp.MustCompile("(?s)\n````text\n.*?\n````\n").ReplaceAllString(reports[evidence.ReportMarkdown], "")
	outsideCode = strings.ReplaceAll(outsideCode, "<br>", "")
	assert.NotRegexp(t, "[^\\\\]<|!\\[|\\) \\| |\n# heading|```", outsideCode)
}

func TestEscaping(t *testing.T) {
	assert.Equal(t, `ok é \x1b[31m\r\n\t\u009b\u202e\u2028\xff`, Terminal("ok é \x1b[31m\r\n\t\u009b\u202e\u2028\xff"))
	for text, want := range map[string]string{
		"members.healthy 1.5 s":       "members.healthy 1.5 s",
		"    - item":                  `\- item`,
		"1. item":                     `1\. item`,
		"---":                         `\---`,
		"a|b *c* `d` @e &lt;":         "a\\|b \\*c\\* \\`d\\` \\@e \\&lt;",
		"http://a.test www.b.test \\": `http\://a.test www\.b.test \\`,
	} {
		assert.Equal(t, want, Inline(text))
	}
}
