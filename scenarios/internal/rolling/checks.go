package rolling

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkUpgraded = sdk.Check{
		ID:       "engine.upgraded",
		Expected: "after a change of the image, every member runs the newer version and holds all data",
		Manual: "The database starts on the image `older-database`, and is changed to the image `database`. Every member then reports the " +
			"newer version, holds every acknowledged write, and returns values of every type unchanged. The step is one major version " +
			"for MongoDB, and to a later minor version for PostgreSQL.",
	}
	checkCompatibility = sdk.Check{
		ID:       "engine.compatibility-raised",
		Engine:   evidence.EngineMongoDB,
		Expected: "after the upgrade, every member's feature compatibility version is that of the new engine",
		Manual: "After the upgrade, and after `raise-compatibility` if the profile has it, every member's `featureCompatibilityVersion` is " +
			"that of the new engine. Otherwise the members would not start on the next major version.",
	}
	checkApplied = sdk.Check{
		ID:       "roll.applied",
		Expected: "a change of the pod template reaches every member, and all hold the confirmed data",
		Manual:   "After a change of the CPU request, every member's pod has the new request. All members are healthy and hold every acknowledged write.",
	}
	checkResumed = sdk.Check{
		ID:       "roll.resumed",
		Expected: "a change reaches every member although the operator is killed midway",
		Manual:   "The operator is killed when some members' pods have a new CPU request and others do not. The change still reaches every member.",
	}
	checkOneAtATime = sdk.Check{
		ID:       "roll.one-at-a-time",
		Expected: "during a change, no member is taken down while another is down",
		Manual: "During each change that can succeed, a member's pod or container stops only while both other members are a primary or a " +
			"replica. With two of three members down, MongoDB takes no writes. PostgreSQL then either takes none, or confirms writes that only " +
			"one member has. A switchover is allowed.",
	}
	checkDrainMajority = sdk.Check{
		ID:       "drain.majority-kept",
		Expected: "when all members' evictions are asked for at once, none is granted while another member is down",
		Manual: "Assay asks the Eviction API to remove all members at once, and asks again after each refusal. A member is evicted only while " +
			"both other members are a primary or a replica. A missing or lax PodDisruptionBudget fails this check.",
	}
	checkDrainCompletes = sdk.Check{
		ID:          "drain.completes",
		Expected:    "every member can be evicted in the end, and comes back with all confirmed data",
		Manual:      "Every eviction is granted in the end, so the database cannot block a drain for ever. All members come back and hold every acknowledged write.",
		Declaration: declaration.EvictionNeedsCordon,
	}
	checkGrown = sdk.Check{
		ID:       "volumes.grown",
		Expected: "every member's volume grows to the size asked for, and all hold the confirmed data",
		Manual: "After `grow-volumes`, every member has a PVC that reports the new capacity, and holds every acknowledged write. The check is " +
			"skipped if the storage class does not allow expansion.",
	}
	checkImageContained = sdk.Check{
		ID:       "bad-image.contained",
		Expected: "an image that cannot be pulled costs at most one member, and clients are still served",
		Manual:   "After a change to an image that cannot be pulled, no second member is taken down, and the other two confirm writes.",
	}
	checkRestartSurvived = sdk.Check{
		ID:       "bad-image.restart-survived",
		Expected: "while one member is stuck on a bad image, another that restarts comes back, and clients are served again",
		Manual: "While one member is stuck on the bad image, Assay kills the container of a replica. That member must come back, and must not " +
			"be moved to the bad image.",
	}
	checkImageHealed = sdk.Check{
		ID:       "bad-image.healed",
		Expected: "taking the bad image back makes all members healthy, with no other help",
		Manual: "After the image is changed back, all members become healthy and hold every acknowledged write. " +
			"Nobody has to delete the stuck pod, and no other member stops before that one is back.",
	}
	checkRequestContained = sdk.Check{
		ID:       "bad-request.contained",
		Expected: "a request that no node fits costs at most one member, and clients are still served",
		Manual:   "After a change to a CPU request that no node fits, no second member is taken down, and the other two confirm writes.",
	}
	checkRequestHealed = sdk.Check{
		ID:       "bad-request.healed",
		Expected: "taking the bad request back makes all members healthy, with no other help",
		Manual: "After the request is changed back, all members become healthy and hold every acknowledged write. " +
			"Nobody has to delete the stuck pod, and no other member stops before that one is back.",
	}
)
