package durability

import (
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const butForFailovers = ", but for up to maxLostWrites that failovers lost"

var (
	checkAllKilled = sdk.Check{
		ID:       "durability.survives-kill",
		Suite:    2,
		Expected: "after SIGKILL to all members at once, each comes back on its own data with every confirmed write",
		Manual: "While a client writes, all three members get SIGKILL at the same moment. The database must become healthy without help, and " +
			"take writes. Each member must hold every acknowledged write, and must have kept its own data instead of copying another member's. " +
			"In PostgreSQL, a primary that was replaced may be rewound or copied anew. With asynchronous replication, a failover may lose writes " +
			"that had not been seen on every member, up to `maxLostWrites` in the whole scenario.",
		Declaration:        declaration.Asynchronous,
		ExpectedIfDeclared: "after SIGKILL to all members at once, each comes back on its own data with every confirmed write" + butForFailovers,
	}
	checkAllReplaced = sdk.Check{
		ID:                 "durability.survives-all-pods",
		Suite:              2,
		Expected:           "after all pods are deleted at once, each member comes back on its own data with every confirmed write",
		Manual:             "The same as `durability.survives-kill`, after the pods of all three members are deleted at the same moment.",
		Declaration:        declaration.Asynchronous,
		ExpectedIfDeclared: "after all pods are deleted at once, each member comes back on its own data with every confirmed write" + butForFailovers,
	}
	checkLoneReplaced = sdk.Check{
		ID:       "durability.survives-lone-pod",
		Suite:    2,
		Expected: "after its pod is deleted, the only member of a database comes back with every confirmed write",
		Manual:   "The same as `durability.survives-kill`, after the pod of a database with one member is deleted. It has no failover, so it may lose nothing.",
	}
	checkShrinkKeeps = sdk.Check{
		ID:       "retain.shrink-keeps-claims",
		Suite:    2,
		Expected: "under the policy Retain, no PVC is deleted by a shrink, or left for garbage collection to delete",
		Manual: "After a scale-down from three members to one, every member's PVC still exists with the same UID. None is being deleted, and " +
			"none has only owners that are gone, since the garbage collector would delete such a PVC.",
	}
	checkRegrows = sdk.Check{
		ID:       "retain.grows-again",
		Suite:    2,
		Expected: "after a shrink under the policy Retain, the database grows again, and each member holds every confirmed write",
		Manual: "The database grows back to three members. All become healthy and hold every acknowledged write, including those made while " +
			"two of them were away.",
	}
	checkDeleteKeeps = sdk.Check{
		ID:       "retain.delete-keeps-claims",
		Suite:    2,
		Expected: "under the policy Retain, no PVC is deleted with its database, or left for garbage collection to delete",
		Manual:   "The same as `retain.shrink-keeps-claims`, after the database is deleted and its pods are gone.",
	}
	checkDataAgain = sdk.Check{
		ID:       "retain.data-recovered",
		Suite:    2,
		Expected: "a database that is created on the retained PVCs is healthy, and each member holds every confirmed write of the deleted one",
		Manual: "After the delete, the operation `create-retained` makes a database of the same name. The application's account can write to it, " +
			"and reads every acknowledged write of the deleted database from each member.",
	}
)

func checks() []sdk.Check {
	return []sdk.Check{
		steps.MembersHealthy, checkAllKilled, checkAllReplaced, checkLoneReplaced, checkShrinkKeeps, checkRegrows, checkDeleteKeeps, checkDataAgain,
	}
}
