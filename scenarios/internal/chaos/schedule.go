package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// stepKind is what one step of a chaos schedule does.
type stepKind string

const (
	pause           stepKind = "pause"
	partition       stepKind = "partition"
	kill            stepKind = "kill"
	deletePod       stepKind = "delete the pod of"
	killOperator    stepKind = "kill the operator while it grows from 3 to 5"
	shrinkAndRegrow stepKind = "shrink from 5 to 3 and grow back at once"
)

// step is one step of a chaos schedule. It names its target by role, since elections decide who has it.
type step struct {
	kind stepKind
	// primary aims at the primary, and secondary, if it is above 0, at that secondary in the order of the pods.
	primary   bool
	secondary int
}

func (s step) String() string {
	switch {
	case s.primary:
		return fmt.Sprintf("%s the primary", s.kind)
	case s.secondary > 0:
		return fmt.Sprintf("%s secondary %d", s.kind, s.secondary)
	}
	return string(s.kind)
}

func (s step) scales() bool { return s.kind == killOperator || s.kind == shrinkAndRegrow }

// drawSchedule returns every kind of fault once, in an order and with targets that depend on the seed alone.
func drawSchedule(seed uint64) []step {
	random := rand.New(rand.NewPCG(seed, 0))
	schedule := []step{{kind: pause}, {kind: partition}, {kind: kill}, {kind: deletePod}}
	// Each fault on the primary can cost an election timeout, so only two of the four go there.
	for _, i := range random.Perm(len(schedule))[:2] {
		schedule[i].primary = true
	}
	schedule = append(schedule, step{kind: killOperator}, step{kind: shrinkAndRegrow})
	random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })

	grow, regrow := slices.Index(schedule, step{kind: killOperator}), slices.Index(schedule, step{kind: shrinkAndRegrow})
	if regrow < grow {
		schedule[grow], schedule[regrow] = schedule[regrow], schedule[grow]
	}
	secondaries := 2
	for i, s := range schedule {
		switch {
		case s.kind == killOperator:
			secondaries = 4
		case s.kind != shrinkAndRegrow && !s.primary:
			schedule[i].secondary = 1 + random.IntN(secondaries)
		}
	}
	return schedule
}
