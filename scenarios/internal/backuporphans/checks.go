package backuporphans

import (
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkPurged = sdk.Check{
		ID:          "backups.purged",
		Expected:    "under Delete a database's backup resources and its prefix go with it",
		Manual:      "When a database with the backup policy Delete is deleted, its backup resources and its objects in the bucket are deleted too.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkRetainedRestorable = sdk.Check{
		ID:       "backups.retained-restorable",
		Expected: "under Retain a backup outlives its database, says that it is orphaned, and restores",
		Manual: "When a database with the backup policy Retain is deleted, its backup's objects stay unchanged, with a marker that names their " +
			"owner. The backup resource reports that it is orphaned, and restoring it returns the data.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkPlanStopped = sdk.Check{
		ID:       "backups.plan-stopped",
		Expected: "a backup schedule whose database is gone says so, and fires no more, not even for a new database with the same name",
		Manual: "A backup schedule whose database was deleted reports that it has stopped. When a new database with the same name is running, " +
			"the schedule creates no backup for four periods, and none of its earlier backups is stored under the new database's keys.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkTenantDeleted = sdk.Check{
		ID:       "backups.tenant-deleted",
		Expected: "with its namespace a database's prefix is purged under Delete, and under Retain stays whole and marked",
		Manual: "A namespace with two running databases is deleted. The backups of the one with the policy Delete leave the bucket. The " +
			"backups of the one with Retain stay complete, with their marker.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkRestoredPrefix = sdk.Check{
		ID:       "backups.restored-prefix",
		Expected: "a restored database backs up into a prefix of its own, which follows its own policy",
		Manual: "A database that was restored from another's backup stores its own backups under its own prefix and marker. Deleting it under " +
			"the policy Delete removes those, and leaves the backup that it was restored from.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkNamesakeUntouched = sdk.Check{
		ID:       "backups.namesake-untouched",
		Expected: "a new database with the same name neither inherits the retained backups nor purges them",
		Manual: "A new database with the name of a deleted one is created, backed up and deleted under the policy Delete. The retained backup " +
			"of the first database is still there: its resource, its marker, and its objects byte for byte.",
		Declaration: declaration.OwnBucketLayout,
	}
	checkPrefixReclaimed = sdk.Check{
		ID:       "backups.orphan-reclaimed",
		Expected: "assay orphans finds a prefix whose finalizer was stripped and removes just that, and a retained one only when named",
		Manual: "`assay orphans --reclaim` removes the objects of a database that was deleted with its finalizer stripped, once they are old " +
			"enough. It removes nothing that is in use, retained, unmarked or from another cluster. After the namespace is deleted it " +
			"lists the retained prefixes, and removes only one that is named. The check is skipped unless the operator serves the built-in " +
			"operator's API group, `db.assay.internal`.",
	}
)
