package scenarios

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// blowKind is what one step of a chaos schedule does.
type blowKind string

const (
	blowPause        blowKind = "pause"
	blowPartition    blowKind = "partition"
	blowKill         blowKind = "kill"
	blowDelete       blowKind = "delete the pod of"
	blowKillOperator blowKind = "kill the operator while it grows from 3 to 5"
	blowRegrow       blowKind = "shrink from 5 to 3 and grow back at once"
)

// blow is one step of a chaos schedule. It names its victim by role, since elections decide who has it.
type blow struct {
	kind blowKind
	// primary aims at the primary, and secondary, if it is above 0, at that secondary in the order of the pods.
	primary   bool
	secondary int
}

func (b blow) String() string {
	switch {
	case b.primary:
		return fmt.Sprintf("%s the primary", b.kind)
	case b.secondary > 0:
		return fmt.Sprintf("%s secondary %d", b.kind, b.secondary)
	}
	return string(b.kind)
}

func (b blow) scales() bool { return b.kind == blowKillOperator || b.kind == blowRegrow }

// drawSchedule returns every kind of blow once, in an order and with victims that depend on the seed alone.
func drawSchedule(seed uint64) []blow {
	random := rand.New(rand.NewPCG(seed, 0))
	blows := []blow{{kind: blowPause}, {kind: blowPartition}, {kind: blowKill}, {kind: blowDelete}}
	// Each blow to the primary can cost an election timeout, so only two of the four go there.
	for _, i := range random.Perm(len(blows))[:2] {
		blows[i].primary = true
	}
	blows = append(blows, blow{kind: blowKillOperator}, blow{kind: blowRegrow})
	random.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })

	grow, regrow := slices.Index(blows, blow{kind: blowKillOperator}), slices.Index(blows, blow{kind: blowRegrow})
	if regrow < grow {
		blows[grow], blows[regrow] = blows[regrow], blows[grow]
	}
	secondaries := 2
	for i, b := range blows {
		switch {
		case b.kind == blowKillOperator:
			secondaries = 4
		case b.kind != blowRegrow && !b.primary:
			blows[i].secondary = 1 + random.IntN(secondaries)
		}
	}
	return blows
}
