package evidence

import (
	"cmp"
	"fmt"
	"slices"
)

const inputsUnchanged = "inputs.unchanged"

// genericChecks are made for every scenario, so passing them shows nothing about its own subject.
var genericChecks = []string{
	"image.running-digest", inputsUnchanged, "logs.no-secrets", "operator.no-crash", "cleanup.complete",
}

// GenericChecks returns the ids of the checks that every scenario gets in every suite.
func GenericChecks() []string { return slices.Clone(genericChecks) }

// Judge derives the scenario's verdict from its content, ignoring the Verdict field.
//
// A failed check makes it Fail. Otherwise an inconclusive check or any of Doubts makes it
// Inconclusive. It is Skipped when all of its own checks are, whatever the generic ones passed.
func (s Scenario) Judge() Verdict {
	unsettled := func(c Check) bool { return c.Verdict != Pass && c.Verdict != Skipped }
	switch {
	case slices.ContainsFunc(s.Checks, func(c Check) bool { return c.Verdict == Fail }):
		return Fail
	case slices.ContainsFunc(s.Checks, unsettled), len(s.Doubts()) > 0:
		return Inconclusive
	case s.allOwnSkipped():
		return Skipped
	default:
		return Pass
	}
}

// Doubts lists what keeps the scenario from passing apart from the verdicts of its checks: its
// Problems, and whatever a pass needs that the evidence lacks.
func (s Scenario) Doubts() []string {
	doubts := slices.Clone(s.Problems)
	if len(s.ownChecks()) == 0 {
		return append(doubts, "the scenario made no check of its own")
	}
	if s.allOwnSkipped() {
		return doubts
	}
	for _, id := range slices.Concat(genericChecks, s.Rules) {
		if !slices.ContainsFunc(s.Checks, func(c Check) bool { return c.ID == id }) {
			doubts = append(doubts, fmt.Sprintf("the check %s was not made", id))
		}
	}
	switch {
	case len(s.Inputs.Before) == 0 || len(s.Inputs.After) == 0:
		doubts = append(doubts, "the inventory of inputs was not taken both before and after")
	case !slices.Equal(sortedInputs(s.Inputs.Before), sortedInputs(s.Inputs.After)):
		doubts = append(doubts, "the inventories of inputs before and after differ")
	}
	return doubts
}

// IsGeneric says whether a check is one that every scenario of the suite gets.
func (s Scenario) IsGeneric(c Check) bool {
	return slices.Contains(genericChecks, c.ID) || slices.Contains(s.Rules, c.ID)
}

func (s Scenario) ownChecks() []Check { return slices.DeleteFunc(slices.Clone(s.Checks), s.IsGeneric) }

func (s Scenario) allOwnSkipped() bool {
	return !slices.ContainsFunc(s.ownChecks(), func(c Check) bool { return c.Verdict != Skipped })
}

func sortedInputs(inputs []Input) []Input {
	return slices.SortedFunc(slices.Values(inputs), func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.SHA256, b.SHA256))
	})
}

// Judge derives the run's verdict from its content, ignoring the Verdict field.
//
// A failed scenario makes it Fail. Otherwise an inconclusive scenario or any of Doubts makes it
// Inconclusive. A run is never Skipped.
func (r Run) Judge() Verdict {
	unsettled := func(s Summary) bool { return s.Verdict != Pass && s.Verdict != Skipped }
	switch {
	case slices.ContainsFunc(r.Scenarios, func(s Summary) bool { return s.Verdict == Fail }):
		return Fail
	case slices.ContainsFunc(r.Scenarios, unsettled), len(r.Doubts()) > 0:
		return Inconclusive
	default:
		return Pass
	}
}

// Doubts lists what keeps the run from passing apart from failed and inconclusive scenarios.
func (r Run) Doubts() []string {
	doubts := slices.Clone(r.Problems)
	for _, reading := range r.Preflight {
		if !reading.OK {
			doubts = append(doubts, fmt.Sprintf("preflight %s: required %s, found %s", reading.Name, reading.Required, reading.Observed))
		}
	}
	for _, name := range r.NotRun {
		doubts = append(doubts, fmt.Sprintf("scenario %s left no evidence", name))
	}
	skipped := 0
	for _, s := range r.Scenarios {
		if s.Verdict != Skipped {
			continue
		}
		skipped++
		if s.Requested {
			doubts = append(doubts, fmt.Sprintf("scenario %s was asked for by name and was skipped", s.Scenario))
		}
	}
	switch {
	case len(r.Scenarios) == 0:
		doubts = append(doubts, "no scenario ran")
	case skipped == len(r.Scenarios):
		doubts = append(doubts, "every scenario was skipped")
	}
	return doubts
}
