package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/trust"
)

type printer struct{ strings.Builder }

func (p *printer) line(format string, args ...any) {
	p.WriteString(report.Terminal(fmt.Sprintf(format, args...)) + "\n")
}

func (p *printer) list(heading string, items []string) {
	if len(items) > 0 {
		p.line("%s:", heading)
	}
	for _, item := range items {
		p.line("  - %s", item)
	}
}

// Text is the decision for a terminal.
func (d Decision) Text() string {
	var p printer
	if d.Open {
		p.line("Gate open for %s", d.Image)
		d.printIndexes(&p)
	} else {
		p.line("Gate closed for %s", d.Image)
	}
	for _, reason := range d.Reasons {
		p.line("  - %s", reason)
	}
	for _, run := range d.Runs {
		if run.SignedBy != "" {
			p.line("Verified: run %s, signed by %s", run.ID, trust.Signer{Key: run.SignedBy, Identity: run.Identity})
		} else {
			p.line("Verified: run %s, by its hashes only", run.ID)
		}
	}
	for _, a := range d.Accepted {
		p.line("Accepted failure: %s in %s, through %s UTC: %s (%s)", a.Check, a.Scenario, a.Expires, strings.TrimSpace(a.Reason), a.Link)
		p.line("  Run %s still says FAILED. It observed: %.300s", a.Run, a.Observed)
	}
	for _, w := range d.Waived {
		p.line("Waived: %s in %s was %s: %s", w.Check, w.Scenario, w.Verdict, strings.TrimSpace(w.Reason))
	}
	if d.Promised != "" {
		p.line("%s", d.Promised)
	}
	for _, declared := range d.Declarations {
		p.line("%s", report.Declared(declared))
	}
	if d.Open {
		d.printRequired(&p)
		d.printNeverRan(&p)
	}
	for _, note := range d.Notes {
		p.line("Note: %s", note)
	}
	return p.String()
}

func (d Decision) printIndexes(p *printer) {
	for _, index := range d.Indexes {
		switch {
		case !index.Listed:
			p.line("Qualified: only this digest. A run took it from %s, whose other images, if it has any, are unknown here and not qualified.", index.name())
		case len(index.Unqualified) == 0:
			p.line("Qualified: this digest, which is the only image in %s", index.name())
		default:
			p.line("Qualified: only this digest (linux/amd64), and not all of %s", index.name())
		}
		for _, other := range index.Unqualified {
			p.line("Not qualified: %s, which never ran", other)
		}
	}
}

func (d Decision) printRequired(p *printer) {
	r, signature := d.Required, "no signature"
	if r.Signature {
		signature = "a trusted signature"
	}
	items := []string{
		fmt.Sprintf("suite %d: %d checks in %s", d.Suite, r.Checks, strings.Join(r.Scenarios, ", ")),
		signature,
		"pins: " + cmp.Or(strings.Join(r.Pins.names(), ", "), "none"),
		"limits: " + cmp.Or(strings.Join(r.Limits.values(), ", "), "none"),
	}
	if len(r.Kubernetes) > 0 {
		items = append(items, "each scenario on Kubernetes "+strings.Join(r.Kubernetes, ", "))
	}
	if len(r.RefuseDeclarations) > 0 {
		items = append(items, "refused declarations: "+strings.Join(r.RefuseDeclarations, ", "))
	}
	if r.RefuseUntestedImages {
		items = append(items, "no untested image in the index")
	}
	p.list("Required", items)
}

func (d Decision) printNeverRan(p *printer) {
	var items []string
	if names := d.NeverRan.Scenarios; len(names) > 0 {
		items = append(items, "scenarios: "+strings.Join(names, ", "))
	}
	for _, c := range d.NeverRan.Checks {
		items = append(items, fmt.Sprintf("%s in %s: %.300s", c.Check.Check, c.Scenario, c.Why))
	}
	p.list("Never ran", items)

	// The list above has the scenarios, and knows of all runs.
	isScenario := func(what string) bool { return strings.HasPrefix(what, "the scenario ") }
	p.list("Not tested", slices.DeleteFunc(slices.Clone(d.NeverRan.NotTested), isScenario))
	for _, run := range d.Runs {
		p.list("Also not tested by run "+run.ID, slices.DeleteFunc(slices.Clone(run.NotTested), func(what string) bool {
			return isScenario(what) || slices.Contains(d.NeverRan.NotTested, what)
		}))
	}
}

// names lists the pins that are set. Their values are long, and the JSON has them.
func (p Pins) names() (names []string) {
	for name, set := range map[string]bool{
		"profile": p.Profile != "", "sizes": p.Sizes != nil, "harnessVersion": p.HarnessVersion != "", "harness": p.Harness != "",
		"databaseImage": p.DatabaseImage != "", "previousImage": p.PreviousImage != "", "provenance": p.Provenance.any(), "engine": p.Engine != "",
	} {
		if set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (l Limits) values() (values []string) {
	add := func(name, value string) {
		if value != "" {
			values = append(values, name+" "+value)
		}
	}
	number := func(n *int) string {
		if n == nil {
			return ""
		}
		return fmt.Sprint(*n)
	}
	add("maxAge", l.MaxAge)
	add("platform", l.Platform)
	add("minNodes", number(l.MinNodes))
	add("minScratch", l.MinScratch)
	add("maxFailedAttempts", number(l.MaxFailedAttempts))
	add("maxLostWrites", number(l.MaxLostWrites))
	return values
}
