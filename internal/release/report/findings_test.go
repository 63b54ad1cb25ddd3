package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

func TestChecksThatRepeatEachOtherTakeOneLine(t *testing.T) {
	unmade := func(id string, verdict evidence.Verdict, why string) evidence.Check {
		return evidence.Check{ID: id, Verdict: verdict, Expected: "made", Observed: why}
	}
	early := scenario("early", judged("a.skipped", evidence.Skipped), unmade("a.second", evidence.Inconclusive, evidence.NotReached),
		judged("a.first", evidence.Fail), unmade("a.third", evidence.Inconclusive, evidence.NotReached))
	early.Problems = []string{"evicted"}
	run, results := runOf(early,
		scenario("unfit", unmade("b.one", evidence.Skipped, "no backup"), unmade("b.two", evidence.Skipped, "no backup")),
		scenario("mixed", unmade("c.one", evidence.Skipped, "no backup"), unmade("c.two", evidence.Skipped, "no restore")))
	run.Suite = catalog.NewestSuite
	assert.Equal(t, `fail         early            5 of 9 checks passed, 40 s
  problem: evicted
  fail a.first
    expected: what a.first expects
    observed: what it saw
  skipped a.skipped
    expected: what a.skipped expects
    observed: what it saw
  not reached: a.second, a.third
  logs and recordings: out/early
skipped      unfit            5 of 7 checks passed, 40 s
  every check was skipped: no backup
skipped      mixed            5 of 7 checks passed, 40 s
  skipped c.one
    expected: made
    observed: no backup
  skipped c.two
    expected: made
    observed: no restore
FAIL after 50 s; evidence: out
`, Summary("out", run, results))

	reports := render(t, run, results)
	for name, end := range map[string]string{evidence.ReportMarkdown: "## Problems", evidence.ReportHTML: "<h2>Problems"} {
		findings, rest, _ := strings.Cut(reports[name], end)
		assert.Contains(t, findings, "The scenario early ended before these checks, so they are inconclusive: a.second, a.third.", name)
		assert.Equal(t, 1, strings.Count(findings, "a.second"), name)
		assert.Contains(t, rest, "Every check of unfit was skipped: no backup", name)
		assert.NotContains(t, rest, "b.one in unfit", name)
	}
	assert.Equal(t, 2, strings.Count(reports[evidence.ReportJUnit], `message="inconclusive: `+evidence.NotReached), "CI still gets a case for each")
}

func TestARunSaysHowItDiffersFromTheDefault(t *testing.T) {
	run, results := failedRun()
	texts := func() []string {
		reports := render(t, run, results)
		return []string{reports[evidence.ReportMarkdown], reports[evidence.ReportHTML], Summary("out", run, results)}
	}
	for i, text := range texts() {
		assert.Regexp(t, `Suite 1 is not the newest, .* does not test .*chaos.volumes-released in chaos`, text)
		assert.Contains(t, text, "The sizes of scaling are 3,5,3, and not the default 3,5,7,3.")
		assert.Contains(t, text, "The profile declares tls-optional, which changes tls.plaintext-refused: Plain text is served. Reason: the manual")
		if i < 2 {
			assert.Regexp(t, `Variable tag.*v2`, text)
		}
	}
	run.Suite, run.Sizes, run.Declarations = catalog.NewestSuite, catalog.DefaultSizes(), nil
	for _, text := range texts() {
		assert.NotRegexp(t, "not the newest|not the default|Declared", text)
	}
}

func TestADeclarationMayChangeNoCheckOfTheEngine(t *testing.T) {
	assert.Equal(t, "The profile declares a: B. Reason: C", Declared(evidence.Declaration{Name: "a", Means: "B.", Reason: "C"}))
}
