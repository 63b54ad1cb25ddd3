package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

// page is what the reports say, apart from how each of them shows it.
type page struct {
	Run       evidence.Run
	Headline  string
	Tally     string
	Operator  *evidence.Image
	Scenarios []section
	Timeline  timeline
	// Findings are the failed checks, and then the inconclusive ones.
	Findings []finding
	// Unreached has a line for each scenario that ended early, and Caveats one for each way in which the run is not the default.
	Unreached, Caveats []string
	StaleReads         []staleRead
	Doubts             []string
	NotEstablished     []string
	// Documents are the inputs and the scenarios' verdicts; Recordings are logs, traces and the like.
	Documents, Recordings []evidence.File
}

type section struct {
	evidence.Scenario
	Name     string
	Tally    string
	Timeline timeline
	Latency  *latency
	Lost     []loss
}

var headlines = map[evidence.Verdict]string{
	evidence.Pass:         "Passed",
	evidence.Fail:         "Failed",
	evidence.Inconclusive: "Inconclusive",
}

func newPage(run evidence.Run, scenarios []evidence.Scenario, files fs.FS) page {
	p := page{
		Run:       run,
		Headline:  headlines[run.Verdict],
		Timeline:  runTimeline(run, scenarios),
		Findings:  append(checksWith(evidence.Fail, scenarios), checksWith(evidence.Inconclusive, scenarios)...),
		Doubts:    run.Doubts(),
		Unreached: unreached(scenarios),
		Caveats:   caveats(run, scenarios),
	}
	if operator, ok := run.Image(evidence.RoleOperator); ok {
		p.Operator = &operator
	}
	var allChecks []evidence.Check
	for _, s := range scenarios {
		saved := readRecordings(files, s)
		p.Scenarios = append(p.Scenarios, section{
			Scenario: s, Name: s.Scenario, Tally: tallyChecks(s.Checks),
			Timeline: scenarioTimeline(s, saved.history), Latency: newLatency(saved.history, saved.history.Started.Sub(s.Started)),
			Lost: losses(saved.history, saved.history.Started.Sub(s.Started)),
		})
		p.StaleReads = append(p.StaleReads, saved.staleReads...)
		for _, err := range saved.unreadable {
			p.Doubts = append(p.Doubts, fmt.Sprintf("%s: this report leaves out a recording that it cannot read: %v", s.Scenario, err))
		}
		allChecks = append(allChecks, s.Checks...)
		for _, doubt := range s.Doubts() {
			p.Doubts = append(p.Doubts, s.Scenario+": "+doubt)
		}
	}
	p.Tally = fmt.Sprintf("Scenarios: %s. Checks: %s.",
		tally(scenarios, func(s evidence.Scenario) evidence.Verdict { return s.Verdict }), tallyChecks(allChecks))
	p.NotEstablished = notEstablished(run, scenarios)
	p.Documents, p.Recordings = splitFiles(run.Files)
	return p
}

func tallyChecks(checks []evidence.Check) string {
	return tally(checks, func(c evidence.Check) evidence.Verdict { return c.Verdict })
}

func tally[T any](items []T, verdictOf func(T) evidence.Verdict) string {
	counts := map[evidence.Verdict]int{}
	for _, item := range items {
		counts[verdictOf(item)]++
	}
	var parts []string
	add := func(verdict evidence.Verdict, word string) {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], word))
		}
	}
	add(evidence.Fail, "failed")
	add(evidence.Inconclusive, "inconclusive")
	add(evidence.Pass, "passed")
	add(evidence.Skipped, "skipped")
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func notEstablished(run evidence.Run, scenarios []evidence.Scenario) []string {
	var open []string
	for _, name := range run.NotRun {
		open = append(open, fmt.Sprintf("Scenario %s was planned, but left no evidence.", name))
	}
	for _, f := range checksWith(evidence.Inconclusive, scenarios) {
		open = append(open, fmt.Sprintf("%s in %s was inconclusive.", f.ID, f.Scenario))
	}
	open = append(open, unreached(scenarios)...)
	open = append(open, SkipLines(scenarios)...)
	for _, untested := range run.NotTested {
		open = append(open, "Not tested: "+untested)
	}
	if run.Provenance == nil {
		open = append(open, "The source of the operator image is unknown, because the run was given no provenance record.")
	}
	if run.Signer == "" {
		open = append(open, "The evidence is not signed, so its author is unknown. Its checksums detect damage, but not forgery.")
	}
	return open
}

// splitFiles leaves out the reports, whose hashes a report cannot hold.
func splitFiles(files []evidence.File) (documents, recordings []evidence.File) {
	for _, file := range files {
		switch folder, _, nested := strings.Cut(file.Path, "/"); {
		case file.Path == evidence.ReportMarkdown, file.Path == evidence.ReportHTML, file.Path == evidence.ReportJUnit:
		case nested && folder != "inputs":
			recordings = append(recordings, file)
		default:
			documents = append(documents, file)
		}
	}
	return documents, recordings
}

// mostMoments keeps an operator that deletes or writes without end from filling the page.
const mostMoments = 24

// staleRead is how one case of a stale view led to harm.
type staleRead struct {
	Scenario, Case string
	// Trace is the file whose lines the moments name.
	Trace   string
	Moments []check.Moment
	More    int
}

// recorded is what the reports show of a scenario's recordings.
type recorded struct {
	history    check.History
	staleReads []staleRead
	// unreadable are the errors from recordings that are there. They do not keep a report from being made.
	unreadable []error
}

func readRecordings(files fs.FS, s evidence.Scenario) recorded {
	var r recorded
	folder, err := fs.Sub(files, s.Scenario)
	if err != nil {
		return r
	}
	if r.history, err = check.LoadHistory(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.unreadable = append(r.unreadable, err)
	}
	cases, err := check.ReadStaleCases(folder)
	if err != nil {
		r.unreadable = append(r.unreadable, err)
	}
	for _, c := range cases {
		if moments := c.Episode(); len(moments) > 0 {
			shown := min(len(moments), mostMoments)
			r.staleReads = append(r.staleReads, staleRead{s.Scenario, c.Name, path.Join(s.Scenario, c.Name, check.TraceFile), moments[:shown], len(moments) - shown})
		}
	}
	return r
}
