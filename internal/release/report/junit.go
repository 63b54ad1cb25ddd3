package report

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string       `xml:"time,attr"`
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`

	names map[string]int
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Skipped *junitMessage `xml:"skipped"`
	Error   *junitMessage `xml:"error"`
	Failure *junitMessage `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// renderJUnit makes a suite of each scenario and a case of each check. JUnit has no inconclusive
// result, so those checks, and all other doubts, are errors: CI must not show them as green.
func renderJUnit(p page) ([]byte, error) {
	all := junitSuites{Name: "assay " + Terminal(p.Run.ID), Time: junitSeconds(p.Run.Seconds)}
	if doubts := p.Run.Doubts(); len(doubts) > 0 {
		suite := newSuite("assay run", p.Run.Started, 0)
		suite.addDoubts(doubts)
		all.add(suite)
	}
	for _, s := range p.Scenarios {
		suite := newSuite(s.Name, s.Started, s.Seconds)
		for _, check := range s.Checks {
			suite.addCheck(check)
		}
		suite.addDoubts(s.Doubts())
		all.add(suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

func junitSeconds(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

func (all *junitSuites) add(suite junitSuite) {
	all.Tests += suite.Tests
	all.Failures += suite.Failures
	all.Errors += suite.Errors
	all.Suites = append(all.Suites, suite)
}

func newSuite(name string, started time.Time, seconds float64) junitSuite {
	return junitSuite{
		Name: Terminal(name), Time: junitSeconds(seconds), Timestamp: started.UTC().Format("2006-01-02T15:04:05"),
		names: map[string]int{},
	}
}

func (s *junitSuite) addCheck(check evidence.Check) {
	detail := Lines("expected: " + check.Expected + "\nobserved: " + check.Observed)
	var c junitCase
	switch check.Verdict {
	case evidence.Pass:
		c.Output = detail
	case evidence.Skipped:
		c.Skipped = &junitMessage{Message: Terminal(check.Observed)}
		s.Skipped++
	case evidence.Fail:
		c.Failure = &junitMessage{Message: Terminal(check.Observed), Text: detail}
		s.Failures++
	default:
		c.Error = &junitMessage{Message: "inconclusive: " + Terminal(check.Observed), Text: detail}
		s.Errors++
	}
	s.addCase(Terminal(check.ID), c)
}

func (s *junitSuite) addDoubts(doubts []string) {
	if len(doubts) > 0 {
		s.Errors++
		s.addCase("completed", junitCase{Error: &junitMessage{
			Message: "inconclusive: " + Terminal(doubts[0]), Text: Lines(strings.Join(doubts, "\n")),
		}})
	}
}

// addCase numbers a repeated name, because GitLab shows only one case of each name.
func (s *junitSuite) addCase(name string, c junitCase) {
	c.Class, c.Name = s.Name, name
	if s.names[name]++; s.names[name] > 1 {
		c.Name = fmt.Sprintf("%s (%d)", name, s.names[name])
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}
