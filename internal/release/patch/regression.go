package patch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
)

// testRun is what one `go test` showed.
type testRun struct {
	// names are the tests and subtests, in the order in which they began.
	names []string
	// verdicts has inconclusive for a test that began and never ended.
	verdicts map[string]evidence.Verdict
	unbuilt  bool
	failed   bool
	output   string
}

// test runs the regression test. Its failure is a result, and no error.
func (m module) test(ctx context.Context, r Regression, b Build) (testRun, error) {
	// What vet finds would be reported as a failed build.
	args := slices.Concat([]string{"test", "-json", "-count=1", "-vet=off", "-run=" + r.Run}, b.compileFlags(), []string{r.Package})
	events, err := m.run(ctx, nil, args...)
	if ctx.Err() != nil {
		return testRun{}, ctx.Err()
	}
	run := readEvents(events)
	if err != nil {
		run.failed, run.output = true, run.output+err.Error()
	}
	return run, nil
}

var endings = map[string]evidence.Verdict{"pass": evidence.Pass, "fail": evidence.Fail, "skip": evidence.Skipped}

func readEvents(events string) testRun {
	run := testRun{verdicts: map[string]evidence.Verdict{}}
	var output strings.Builder
	for line := range strings.Lines(events) {
		var event struct{ Action, Test, Output, FailedBuild string }
		if json.Unmarshal([]byte(line), &event) != nil { // before Go 1.24, a failed build is reported as text
			run.unbuilt = run.unbuilt || strings.Contains(line, " failed]")
			event.Output = line
		}
		if !strings.HasPrefix(event.Output, "=== ") && !strings.Contains(event.Output, "--- PASS") {
			output.WriteString(event.Output)
		}
		switch ending, ended := endings[event.Action]; {
		case event.FailedBuild != "":
			run.unbuilt = true
		case event.Test == "":
		case event.Action == "run":
			run.names, run.verdicts[event.Test] = append(run.names, event.Test), evidence.Inconclusive
		case ended:
			run.verdicts[event.Test] = ending
		}
	}
	run.output = output.String()
	return run
}

func (r testRun) verdict(name string) evidence.Verdict {
	return cmp.Or(r.verdicts[name], evidence.Inconclusive)
}

// judgeBefore accepts only a test that ran and failed.
func judgeBefore(run testRun) error {
	switch {
	case run.unbuilt:
		return reject("the regression test does not compile before the patches, and that does not count as failing:%s", quoted(run.output))
	case slices.ContainsFunc(run.names, func(name string) bool { return run.verdicts[name] == evidence.Fail }):
		return nil
	case run.failed:
		return reject("go test failed before the patches, but no test case did:%s", quoted(run.output))
	case len(run.names) == 0:
		return reject("regression.run matches no test in regression.package; add the test in a patch or under regression.files")
	}
	return reject("the regression test does not fail before the patches, so it does not show the defect")
}

// judgeAfter returns the cases, if the patches mended all that failed and lost none.
func judgeAfter(first, second testRun) ([]evidence.RegressionCase, error) {
	if second.failed {
		return nil, reject("the regression test does not pass after the patches:%s", quoted(second.output))
	}
	var cases []evidence.RegressionCase
	var lost []string
	names := slices.Clone(second.names)
	for _, name := range first.names {
		if _, ran := second.verdicts[name]; !ran {
			names = append(names, name)
		}
	}
	for _, name := range names {
		c := evidence.RegressionCase{Name: name, Before: first.verdict(name), After: second.verdict(name)}
		if c.After != evidence.Pass && (c.Before != evidence.Skipped || c.After != evidence.Skipped) {
			lost = append(lost, fmt.Sprintf("%s: %s before, %s after", name, c.Before, c.After))
		}
		// A test with subtests is a case only if it failed for a reason of its own.
		coveredByChild := slices.ContainsFunc(names, func(other string) bool {
			return strings.HasPrefix(other, name+"/") && (c.Before != evidence.Fail || first.verdict(other) == evidence.Fail)
		})
		if !coveredByChild {
			cases = append(cases, c)
		}
	}
	if len(lost) > 0 {
		return nil, reject("after the patches, these cases were skipped, failed or did not run:%s", quoted(strings.Join(lost, "\n")))
	}
	return cases, nil
}
