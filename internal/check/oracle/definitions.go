package oracle

import (
	"github.com/assay/assay/evidence"
)

// The ids of the checks. Each but the first two is an oracle.
const (
	FaultFree      = "explore.fault-free"
	TriggersFired  = "explore.triggers-fired"
	NoLiveDeletion = "explore.no-live-deletion"
	DataIntact     = "explore.data-intact"
	NoPanic        = "explore.no-panic"
	Converges      = "explore.converges"
	SameEndState   = "explore.same-end-state"
	SameCounts     = "explore.same-counts"
)

// Trials names the recording that Read reads.
const Trials = "the trials"

// Definitions returns the checks that Judge makes.
func Definitions() []evidence.Definition {
	list := []evidence.Definition{faultFree, triggersFired}
	for _, oracle := range oracles {
		list = append(list, oracle.Definition)
	}
	return list
}

var (
	faultFree = evidence.Definition{
		ID:       FaultFree,
		Expected: "each workload runs to its end at least twice without a fault, through the API proxy",
		Manual: "Each workload runs to its end at least twice without a fault, and the operator's writes go through the API proxy. These runs " +
			"are what the trials with a fault are compared with, so without them the check is inconclusive. It fails for harm that " +
			"needs no fault: a deleted database that comes back, lost data, or a crash of the operator.",
		Recording: Trials,
	}
	triggersFired = evidence.Definition{
		ID:       TriggersFired,
		Expected: "the most destructive plans are tried, and the trace shows that the fault of each took effect",
		Manual: "All of the most destructive plans are tried, and the trace shows that the fault of each tried plan took effect. The check " +
			"never fails. It reports how many plans were tried, pruned and left untried.",
		Recording: Trials,
	}
	noLiveDeletion = evidence.Definition{
		ID:       NoLiveDeletion,
		Expected: "no object is deleted that comes through the same steps without the fault",
		Manual: "No object is deleted, or marked for deletion, during a step that it survives in the runs without a fault. Assay sees this " +
			"through its own watch, and tells objects apart by UID.",
		Recording: Trials,
	}
	dataIntact = evidence.Definition{
		ID:       DataIntact,
		Expected: "every document that was written to the database is read back",
		Manual: "Assay writes to the database after each step, and can read all of those documents back after each later step. The check is " +
			"skipped if there is no real database.",
		Recording: Trials,
	}
	noPanic = evidence.Definition{
		ID:        NoPanic,
		Expected:  "the operator neither panics nor ends unasked",
		Manual:    "The operator does not panic, and exits only when the plan stops it.",
		Recording: Trials,
	}
	converges = evidence.Definition{
		ID:       Converges,
		Expected: "after the fault every step is done, and the database answers and can be removed",
		Manual: "After the fault, the operator starts and finishes the step within four times its usual time, or 45 seconds if that is longer. " +
			"The members answer, a deleted database does not come back, and the namespace can be deleted.",
		Recording: Trials,
	}
	sameEndState = evidence.Definition{
		ID:       SameEndState,
		Expected: "the objects end as they do without the fault, apart from what differs among those runs",
		Manual: "At the end, the same objects exist as in the runs without a fault, with the same field values. Fields that already differ " +
			"among those runs are not compared.",
		Recording: Trials,
	}
	sameCounts = evidence.Definition{
		ID:       SameCounts,
		Expected: "each object is created and deleted as often as without the fault",
		Manual: "Each object is created and deleted as often as in the runs without a fault. If the plan hid events from the operator, less " +
			"often is fine too.",
		Recording: Trials,
	}
)
