package gate

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// AcceptedFailure lets one check fail, for a time.
type AcceptedFailure struct {
	Scenario string `yaml:"scenario" json:"scenario"`
	Check    string `yaml:"check" json:"check"`
	Reason   string `yaml:"reason" json:"reason" jsonschema:"Why the image may ship with this failure. The gate repeats it."`
	Link     string `yaml:"link" json:"link" jsonschema:"The http or https URL at which the bug is tracked."`
	Expires  string `yaml:"expires" json:"expires" jsonschema:"The last day, in UTC, on which the failure is accepted, as YYYY-MM-DD."`

	EndsScenario bool `yaml:"endsScenario" json:"endsScenario,omitempty" jsonschema:"True to accept also that the failure leaves the database unhealthy, which ends the scenario. The later checks still need waivers."`
}

// Accepted is a failure that the policy accepted.
type Accepted struct {
	AcceptedFailure
	Run      string `json:"run"`
	Observed string `json:"observed"`
}

// identityChecks show that the evidence is about this image and these inputs at all.
var identityChecks = []string{"image.running-digest", "inputs.unchanged"}

func (p *Policy) checkAcceptedFailures() error {
	var errs []error
	for i, a := range p.AcceptedFailures {
		err := a.validate()
		if first := p.acceptance(a.Scenario, a.Check); err == nil && first < i {
			err = fmt.Errorf("names the same check as item %d; keep one", first+1)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("acceptedFailures: item %d %w", i+1, err))
		}
	}
	return errors.Join(errs...)
}

func (a AcceptedFailure) validate() error {
	link, badLink := url.Parse(a.Link)
	_, badDate := time.Parse(time.DateOnly, a.Expires)
	switch {
	case slices.Contains([]string{a.Scenario, a.Check, a.Reason, a.Link, a.Expires}, ""):
		return errors.New("needs all of scenario, check, reason, link and expires")
	case strings.Contains(a.Scenario+a.Check, "*"):
		return errors.New("has a pattern; name each check")
	case slices.Contains(identityChecks, a.Check):
		return fmt.Errorf("names %s, whose failure cannot be accepted: without it, nothing shows what the run tested", a.Check)
	case badLink != nil || link.Scheme != "http" && link.Scheme != "https" || link.Hostname() == "" || strings.ContainsFunc(a.Link, unicode.IsSpace):
		return fmt.Errorf("has the link %q; give the http or https URL at which the bug is tracked", a.Link)
	case badDate != nil:
		return fmt.Errorf("expires on %q; give a day of the calendar as YYYY-MM-DD, without a time", a.Expires)
	}
	return nil
}

// expired says that the last day has ended in UTC, so that all machines agree.
func (a AcceptedFailure) expired(now time.Time) bool {
	day, err := time.Parse(time.DateOnly, a.Expires)
	return err != nil || !now.Before(day.AddDate(0, 0, 1))
}

// acceptance returns the index of the entry for a check, or -1.
func (p *Policy) acceptance(scenario, check string) int {
	return slices.IndexFunc(p.AcceptedFailures, func(a AcceptedFailure) bool { return a.Scenario == scenario && a.Check == check })
}

// checkFailures refuses each failed check that the policy does not accept, and returns the entries that it used.
func (g *gate) checkFailures(run evidence.Run, s evidence.Scenario) (used []AcceptedFailure) {
	for _, c := range s.Checks {
		if c.Verdict != evidence.Fail {
			continue
		}
		i, why := g.policy.acceptance(s.Scenario, c.ID), ""
		switch {
		case i < 0 && g.policy.waiver(s.Scenario, c.ID) >= 0:
			why = ", which its waiver does not cover (to ship with a known bug, move the entry to acceptedFailures, and add link and expires)"
		case i < 0:
		case g.policy.AcceptedFailures[i].expired(time.Now()):
			why = fmt.Sprintf(", and its acceptance expired at the end of %s UTC (see %s)", g.policy.AcceptedFailures[i].Expires, g.policy.AcceptedFailures[i].Link)
		case len(checksNamed(s, c.ID)) > 1:
			why = ", and the scenario has several checks with this id, so its acceptance does not name one"
		default:
			used = append(used, g.policy.AcceptedFailures[i])
			g.Accepted = append(g.Accepted, Accepted{g.policy.AcceptedFailures[i], run.ID, c.Observed})
			continue
		}
		g.refuseRun(run, "%s in %s failed%s: %.300s", c.ID, s.Scenario, why, c.Observed)
	}
	return used
}

// checkDoubts refuses a scenario that was interrupted, lacks a generic check or has another problem.
// A database that stays down is worse than one failed check, so it must be accepted in so many words.
func (g *gate) checkDoubts(run evidence.Run, s evidence.Scenario, accepted []AcceptedFailure) {
	for _, doubt := range s.Doubts() {
		switch {
		case len(accepted) == 0 || !strings.HasPrefix(doubt, catalog.Unusable):
			g.refuseRun(run, "%s: %s", s.Scenario, doubt)
		case slices.ContainsFunc(accepted, func(a AcceptedFailure) bool { return a.EndsScenario }):
			g.note("%s ended early in run %s, which the policy accepts: %.300s", s.Scenario, run.ID, doubt)
		default:
			g.refuseRun(run, "%s: %s (if the accepted failure causes this, its entry needs endsScenario: true)", s.Scenario, doubt)
		}
	}
}

func checksNamed(s evidence.Scenario, id string) []evidence.Check {
	return slices.DeleteFunc(slices.Clone(s.Checks), func(c evidence.Check) bool { return c.ID != id })
}

// verdictsOf returns the different verdicts that a check has in the runs.
func (g *gate) verdictsOf(scenario, id string) (verdicts []evidence.Verdict) {
	for _, v := range g.runs {
		for _, s := range v.Scenarios {
			for _, c := range s.Checks {
				if s.Scenario == scenario && c.ID == id && !slices.Contains(verdicts, c.Verdict) {
					verdicts = append(verdicts, c.Verdict)
				}
			}
		}
	}
	return verdicts
}

// noteUnused names the exceptions that no run needed, which would otherwise hide a later regression.
func (g *gate) noteUnused() {
	for _, w := range g.policy.Waivers {
		if !slices.ContainsFunc(g.Waived, func(used Waived) bool { return used.Waiver == w }) {
			g.unused(Check{w.Scenario, w.Check}, "waiver", "")
		}
	}
	for _, a := range g.policy.AcceptedFailures {
		switch {
		case slices.Contains(g.verdictsOf(a.Scenario, a.Check), evidence.Fail):
		case a.expired(time.Now()):
			g.unused(Check{a.Scenario, a.Check}, "acceptance", ", which expired on "+a.Expires+",")
		default:
			g.unused(Check{a.Scenario, a.Check}, "acceptance", "")
		}
	}
}

func (g *gate) unused(c Check, entry, aside string) {
	why := ""
	switch verdicts := g.verdictsOf(c.Scenario, c.Check); {
	case len(verdicts) == 0:
		why = ", because no run has that check"
	case slices.Equal(verdicts, []evidence.Verdict{evidence.Pass}):
		why = ", because the check now passes; remove it from the policy"
		if !slices.Contains(g.NowPassing, c) {
			g.NowPassing = append(g.NowPassing, c)
		}
	case slices.Contains(verdicts, evidence.Fail):
		why = ", because the check failed, and only acceptedFailures covers a failure"
	case entry == "acceptance":
		why = ", because the check was skipped or inconclusive, which only a waiver covers"
	}
	g.note("the %s of %s in %s%s was not used%s", entry, c.Check, c.Scenario, aside, why)
}
