package gate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/archive"
)

type chain struct {
	path string
	evidence.Attempts
}

// readChain reads a file, or ARCHIVE/path/inside.
func readChain(path string) (evidence.Attempts, error) {
	file, err := archive.OpenFile(path)
	if err != nil {
		return evidence.Attempts{}, err
	}
	defer file.Close()
	return evidence.ReadAttemptsFrom(file, path)
}

// withoutChains returns the runs, less the chains that a pattern such as out/* matches too.
func (g *gate) withoutChains(r Request) (runs []string, err error) {
	for _, path := range r.Runs {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || filepath.Base(path) != "attempts.jsonl" {
			runs = append(runs, path)
			continue
		}
		given := slices.ContainsFunc(r.Attempts, func(other string) bool {
			otherInfo, err := os.Stat(other)
			return err == nil && os.SameFile(info, otherInfo)
		})
		if _, err := evidence.ReadAttempts(path); err != nil {
			return nil, fmt.Errorf("%s is not a run, and cannot be passed over as a chain: %w", path, err)
		} else if given {
			g.note("%s is an attempt chain, and was passed over as a run", path)
		} else {
			g.note("%s is an attempt chain, and was passed over as a run; to count its attempts, give it with --attempts", path)
		}
	}
	if len(runs) == 0 {
		return nil, errors.New("no run was given, only an attempt chain: give a run's folder, and the chain with --attempts")
	}
	return runs, nil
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
		switch attempts, err := readChain(path); {
		case errors.Is(err, evidence.ErrBrokenChain):
			g.refuse("%v", err)
		case err != nil:
			return fmt.Errorf("--attempts: %w", err)
		default:
			chains = append(chains, chain{path, attempts})
			if attempts.EndsTorn() {
				g.note("%s ends in a torn record, which was passed over; unless a crash tore it, the copy is cut short and may lack attempts", path)
			}
		}
	}
	for _, v := range g.runs {
		g.checkHeld(v, chains)
	}
	switch others := g.unpassed(chains); {
	case len(others) == 0:
	case limit != nil && len(others) > *limit:
		g.refuse("too many other attempts on this image did not pass (%d, and the policy allows %d): %s", len(others), *limit, strings.Join(others, ", "))
		if len(g.Accepted) > 0 {
			g.note("a chain does not say which checks failed, so an attempt with only accepted failures counts too, unless you give it as a run")
		}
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
