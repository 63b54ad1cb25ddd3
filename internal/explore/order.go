package explore

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/check/oracle"
)

// rank orders plans by the harm that they could show.
type rank int

const (
	// repeatsLoss shows the operator again a request that makes it delete or shrink something, or stops
	// it between deleting an object and making that again.
	repeatsLoss rank = iota
	// nearLoss shows it another resource as it was then, or disturbs one of its deletes.
	nearLoss
	halfDone
	other
	// unreported loses only a status.
	unreported
)

type candidate struct {
	oracle.Attempt
	rank rank
	// begun stays set, whatever a later derivation says of the plan.
	begun bool
}

// tier is what no taking of turns overrides.
func (c *candidate) tier() rank {
	if c.rank == repeatsLoss || c.rank == unreported {
		return c.rank
	}
	return other
}

// nextOf returns the plan whose turn it is among those that may begin, or nil. Kinds of fault and steps
// take turns, so that the many plans of one cannot use up the budget.
func nextOf(all []*candidate, may func(*candidate) bool) *candidate {
	type step struct {
		workload string
		number   int
	}
	ofKind, ofStep := map[string]int{}, map[step]int{}
	kind := func(c *candidate) string { return string(c.Plan.Fault.Kind) }
	at := func(c *candidate) step { return step{c.Workload, c.Plan.Fault.Step} }
	var open []*candidate
	for _, c := range all {
		if c.begun {
			ofKind[kind(c)]++
			ofStep[at(c)]++
		} else if c.Pruned == "" && may(c) {
			open = append(open, c)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return slices.MinFunc(open, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.tier(), b.tier()), cmp.Compare(ofKind[kind(a)]+ofStep[at(a)]+int(a.rank), ofKind[kind(b)]+ofStep[at(b)]+int(b.rank)), cmp.Compare(a.rank, b.rank))
	})
}

// merge returns a new derivation, with what has been begun of the last.
func merge(last, derived []*candidate) []*candidate {
	all := slices.DeleteFunc(slices.Clone(last), func(c *candidate) bool { return !c.begun })
	begun := len(all)
	for _, c := range derived {
		if !slices.ContainsFunc(all[:begun], func(b *candidate) bool { return b.Workload == c.Workload && b.Plan.Fault == c.Plan.Fault }) {
			all = append(all, c)
		}
	}
	return all
}
