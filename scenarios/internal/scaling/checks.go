package scaling

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkVolumesReleased = sdk.Check{
		ID:       "scale.volumes-released",
		Expected: "under the policy Delete, the removed members' PVCs and volumes go, and the others stay",
		Manual: "After a scale-down, the PVCs of the removed members are deleted, and so are their volumes if the storage class deletes " +
			"volumes. The other members keep the same PVCs. The check is skipped if the profile's resource does not use `.DeleteVolumes`.",
	}
	checkFailover = sdk.Check{
		ID:       "failover.elected",
		Expected: "with the primary paused, another member confirms writes and holds all confirmed data",
		Manual: "While the primary's container is frozen, another member becomes primary, acknowledges writes and holds all " +
			"acknowledged data. All members are healthy again afterwards. The check is skipped if a liveness probe restarts the " +
			"container first, and that member goes on as the primary with all its data.",
	}
	checkQuorum = sdk.Check{
		ID:       "quorum.majority-refused",
		Expected: "with all secondaries paused, the primary is reachable but does not acknowledge a write",
		Manual: "The primary first acknowledges a write. Then all secondaries are frozen, and the primary must not acknowledge the next. " +
			"MongoDB must answer with a write-concern timeout or a not-primary error. PostgreSQL must show that the write waits for a " +
			"synchronous replica, or refuse it as read-only. The history records that write as one that may or may not have happened. " +
			"Under asynchronous replication the primary may acknowledge it, and then every member must have it once the secondaries are back.",
		Declaration:        declaration.Asynchronous,
		ExpectedIfDeclared: "a write that the primary acknowledges while all secondaries are paused reaches every member afterwards",
	}
)

func checkStep(from, to int) sdk.Check {
	return sdk.Check{
		ID:       catalog.StepID(from, to),
		Expected: fmt.Sprintf("exactly %d members that hold all confirmed data; where members vote, each does, and no terminating pod ever", to),
		Manual: "There is one such check for each step of the sizes, by default `scale.3-5`, `scale.5-7` and `scale.7-3`. After scaling from N " +
			"to M members, exactly M members are healthy, and each holds every acknowledged write. The pods of removed " +
			"members are gone and are not created again. In MongoDB each member has a vote, and no pod began to terminate while its member still had one.",
	}
}

func checks(sizes []int) []sdk.Check {
	list := []sdk.Check{steps.MembersHealthy}
	for i, to := range sizes[1:] {
		list = append(list, checkStep(sizes[i], to))
	}
	return slices.Concat(list, []sdk.Check{checkVolumesReleased, checkFailover, checkQuorum}, check.HistoryChecks())
}
