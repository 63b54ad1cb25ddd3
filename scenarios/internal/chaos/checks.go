package chaos

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkRecovers = sdk.Check{
		ID:       "chaos.recovers",
		Expected: "after each fault, exactly the members asked for are healthy, serve clients and hold all confirmed data",
		Manual: "After each fault, the database has exactly the requested members. All of them are healthy, serve clients and " +
			"hold every acknowledged write. In MongoDB each has a vote.",
	}
	checkVotesRemoved = sdk.Check{
		ID:       "chaos.votes-removed-first",
		Expected: "in a scale-down, no removed member's pod terminates while it still has a vote",
		Manual:   "During a scale-down, the operator takes a member's vote away before that member's pod begins to terminate.",
		Suite:    2,
		Engine:   evidence.EngineMongoDB,
	}
	checkVolumesReleased = sdk.Check{
		ID:       "chaos.volumes-released",
		Expected: "under the policy Delete, the removed members' PVCs and volumes go, and the others stay",
		Manual: "After a scale-down, the PVCs of the removed members are deleted and the other members keep theirs. The check is skipped if " +
			"the profile's resource does not use `.DeleteVolumes`.",
		Suite: 2,
	}
)
