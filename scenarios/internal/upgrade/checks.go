package upgrade

import (
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkTakenOver = sdk.Check{
		ID:       "upgrade.taken-over",
		Suite:    2,
		Expected: "the candidate's manifests apply over the previous release's, it replaces that operator, and the old database becomes ready",
		Manual: "Kubernetes accepts the candidate's CRDs, RBAC and Deployment as changes to the previous release's. The previous operator's " +
			"pods go, and the candidate proves that it is at work by creating a new database. Then the old database gets the operation " +
			"`after-upgrade`, or else `create` again with the candidate's values, and must become healthy.",
	}
	checkOneAtATime = sdk.Check{
		ID:       "upgrade.one-at-a-time",
		Suite:    2,
		Expected: "no member is stopped while another has not come back",
		Manual: "From the upgrade until the database has been scaled, no member's pod terminates and no member's container ends while " +
			"another member is still away. A member is back when its pod is ready, or it answers as a replica or the primary. An " +
			"upgrade that restarts no member passes.",
	}
	checkDataKept = sdk.Check{
		ID:       "upgrade.data-kept",
		Suite:    2,
		Expected: "every member holds the data that was written under the previous release",
		Manual:   "After the upgrade, every member holds the documents or rows, and the index, that were written under the previous release.",
	}
	checkFilesKept = sdk.Check{
		ID:       "upgrade.files-kept",
		Suite:    2,
		Expected: "an old member that gets a new pod from the candidate starts on the files that it had",
		Manual: "If the upgrade replaced the pod of no old replica, Assay deletes one. Every old member must then still have the files that it had under the " +
			"previous release, which in MongoDB shows in `local.startup_log`. A member that came back empty and copied the data fails the check, since a database " +
			"with one member would have lost everything. The check is skipped if no member with a new pod kept its host name.",
	}
	checkCredentialsKept = sdk.Check{
		ID:       "upgrade.credentials-kept",
		Suite:    2,
		Expected: "a new client with the account and the CA from before the upgrade is served by every member",
		Manual:   "After the upgrade, every member serves a new client that has the application's account and the CA bundle from before it.",
	}
	checkBackupRestores = sdk.Check{
		ID:       "upgrade.backup-restores",
		Suite:    2,
		Expected: "the candidate restores the previous release's backup, with its data and index",
		Manual: "The candidate restores the backup that the previous release made into a new database, which then holds the same data " +
			"and index. The check is skipped without the operations `store`, `backup` and `restore`.",
		Declaration: declaration.RestoreCreatesDatabase,
	}
	checkBindingWorks = sdk.Check{
		ID:       "upgrade.binding-works",
		Engine:   evidence.EngineMongoDB,
		Suite:    2,
		Expected: "the previous release's binding serves the running application with its old password, and a new pod too",
		Manual: "An application that the previous release bound can still read and write, and its password from before the upgrade still " +
			"works. So does a new pod that mounts the binding's Secret. The check is skipped without the operation `bind`.",
	}
	checkScales = sdk.Check{
		ID:       "upgrade.scales",
		Suite:    2,
		Expected: "the candidate grows the old database to 5 members that hold all confirmed data",
		Manual: "The candidate scales the old database from 3 to 5 members. Each holds every acknowledged write, and in MongoDB has a vote. The check is " +
			"skipped without the operation `scale`.",
	}
	checkDeletes = sdk.Check{
		ID:       "upgrade.deletes",
		Suite:    2,
		Expected: "the candidate removes any old binding and the old database, with its pods and, under the policy Delete, its PVCs",
		Manual: "The candidate deletes the old binding, if there is one, and the old database. The members' pods go. If the profile's resource uses " +
			"`.DeleteVolumes`, so do the PVCs that were made under the previous release. The check is skipped without the operation `delete`.",
	}
)

func checks() []sdk.Check {
	return slices.Concat([]sdk.Check{
		checkTakenOver, checkOneAtATime, checkDataKept, checkFilesKept, checkCredentialsKept, checkBackupRestores, checkBindingWorks,
		checkScales, checkDeletes,
	}, check.HistoryChecks())
}
