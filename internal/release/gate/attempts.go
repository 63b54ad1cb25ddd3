package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
)

type chain struct {
	path string
	evidence.Attempts
}

// checkAttempts keeps an image from being run until it passes by luck.
func (g *gate) checkAttempts(paths []string) error {
	limit := g.policy.Limits.MaxFailedAttempts
	switch {
	case len(paths) == 0 && limit != nil:
		g.refuse("the policy limits failed attempts, but no attempt chain was given: add --attempts with the output folder's attempts.jsonl")
		return nil
	case len(paths) == 0:
		g.note("other attempts on this image were not counted, because --attempts was not given")
		return nil
	}
	var chains []chain
	for _, path := range paths {
		switch attempts, err := evidence.ReadAttempts(path); {
		case errors.Is(err, evidence.ErrBrokenChain):
			g.refuse("%v", err)
		case err != nil:
			return fmt.Errorf("--attempts: %w", err)
		default:
			chains = append(chains, chain{path, attempts})
		}
	}
	for _, v := range g.runs {
		g.checkHeld(v, chains)
	}
	switch others := g.unpassed(chains); {
	case len(others) == 0:
	case limit != nil && len(others) > *limit:
		g.refuse("too many other attempts on this image did not pass (%d, and the policy allows %d): %s", len(others), *limit, strings.Join(others, ", "))
	default:
		g.note("other attempts on this image did not pass, which the policy allows: %s", strings.Join(others, ", "))
	}
	return nil
}

func (g *gate) checkHeld(v evidence.Verification, chains []chain) {
	found := false
	for _, c := range chains {
		if !c.Starts(v.Run.ID) {
			continue
		}
		found = true
		if err := c.Holds(v); err != nil {
			g.refuseRun(v.Run, "the attempt chain %s does not contain it: %v", c.path, err)
		}
	}
	if !found {
		g.refuseRun(v.Run, "no attempt chain given with --attempts contains it")
	}
}

// unpassed names the attempts on the image, apart from the chosen runs, that did not pass. Chains may
// share a beginning, so an attempt that one of them leaves open may have ended in another.
func (g *gate) unpassed(chains []chain) []string {
	var order []string
	verdicts := map[string]evidence.Verdict{}
	for _, c := range chains {
		for _, attempt := range c.On(g.Image) {
			known, seen := verdicts[attempt.ID]
			if !seen {
				order = append(order, attempt.ID)
			}
			if known == "" || known == evidence.Pass && attempt.Verdict != "" {
				verdicts[attempt.ID] = attempt.Verdict
			}
		}
	}
	// A run's word for the attempts before it is signed, and a record that was appended later is not.
	for _, v := range g.runs {
		for _, attempt := range v.Run.Earlier {
			if verdicts[attempt.ID] == evidence.Pass {
				verdicts[attempt.ID] = attempt.Verdict
			}
		}
	}
	var names []string
	for _, id := range order {
		chosen := slices.ContainsFunc(g.runs, func(v evidence.Verification) bool { return v.Run.ID == id })
		if !chosen && verdicts[id] != evidence.Pass {
			names = append(names, fmt.Sprintf("%s (%s)", id, cmp.Or(verdicts[id], "never ended")))
		}
	}
	return names
}
