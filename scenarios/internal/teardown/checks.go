package teardown

import "github.com/assay/assay/scenarios/sdk"

var (
	checkFailedCreate = sdk.Check{
		ID:       "teardown.failed-create",
		Expected: "a delete removes the resource, and what its failed creation had made in the bucket or the cluster",
		Manual: "A database whose creation has failed for good is deleted. Its resource goes away, and so does what it had created: its " +
			"objects in the bucket or, if the operator uses no bucket, its workloads and PVCs.",
	}
	checkRetryingCreate = sdk.Check{
		ID:       "teardown.retrying-create",
		Expected: "a delete removes the resource, and what its unfinished creation had made in the bucket or the cluster",
		Manual: "A database is deleted while the operator is still retrying its creation. Its resource goes away, and so does what it had " +
			"created.",
	}
	checkCreateResumes = sdk.Check{
		ID:       "teardown.create-resumes",
		Expected: "restarted during a failing creation, the operator finishes it once the obstacle is gone",
		Manual: "The operator is restarted while something blocks the creation of a database. Once the obstacle is removed, the database comes " +
			"up without any change to its spec. If the operator uses a bucket, the database must also confirm a write.",
	}
	checkOperatorDown = sdk.Check{
		ID:       "teardown.operator-down",
		Expected: "a delete made while the operator is down is honoured on its return",
		Manual: "A database is deleted while the operator is not running. When the operator is back, the resource goes away, and so does what " +
			"it had created.",
	}
	checkCleanupRetried = sdk.Check{
		ID:       "teardown.cleanup-retried",
		Expected: "a failing clean-up holds the resource and says why, across a restart, and finishes once the store is mended",
		Manual: "A database is deleted while the operator has a wrong key for the bucket. The resource stays and reports why, before and after " +
			"an operator restart. With the right key, the resource and its objects in the bucket go away.",
	}
	checkForeignFinalizer = sdk.Check{
		ID:       "teardown.foreign-finalizer-kept",
		Expected: "the operator cleans up and takes its own finalizer off, and another's stays",
		Manual: "A database that has another controller's finalizer is deleted. The operator cleans up and removes its own finalizers, and " +
			"leaves the other one.",
	}
	checkNamespaceGoes = sdk.Check{
		ID:       "teardown.namespace",
		Expected: "the namespace of a running database goes although its Secrets went first, and leaves nothing in any bucket",
		Manual: "Assay deletes the Secrets of a running database, blocks new ones with a quota, and then deletes the namespace. The namespace " +
			"goes away, and nothing is left in the bucket.",
	}
)
