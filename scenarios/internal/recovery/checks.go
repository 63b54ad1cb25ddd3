package recovery

import (
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkIdentical = sdk.Check{
		ID:       "recovery.bson-identical",
		Expected: "the restored documents are byte for byte the source's, and a write made after the backup is absent",
		Manual: "The restored documents are byte for byte those of the source database, and a document that was written after the backup is " +
			"absent.",
	}
	checkPointInTime = sdk.Check{
		ID:       "recovery.point-in-time",
		Expected: "of the ordered writes to two collections, the target holds a prefix that ends during the backup",
		Manual: "During the backup, Assay makes numbered writes that alternate between two collections, some in transactions, and keeps a " +
			"count of them in a large collection. The restored database must hold all writes up to one number, none after it, and a count " +
			"that agrees. The check is inconclusive unless there were writes both before and after that number.",
	}
	checkValidationKept = sdk.Check{
		ID:       "recovery.validation-kept",
		Expected: "an old document that breaks the validator survives, and the validator refuses a new one",
		Manual: "An old document that breaks its collection's validator is still there after the restore. The validator refuses a new invalid " +
			"document with DocumentValidationFailure, and accepts a valid one.",
	}
	checkIndexesKept = sdk.Check{
		ID:       "recovery.indexes-kept",
		Expected: "unique, TTL, partial and hidden indexes have the options that they had",
		Manual: "The restored unique, TTL, partial and hidden indexes have the same keys and options as in the source, and there are no other " +
			"indexes.",
	}
	checkCollectionsKept = sdk.Check{
		ID:       "recovery.collections-kept",
		Expected: "views, capped and time-series collections have the options and the content that they had",
		Manual: "A view, a capped collection and a time-series collection are restored with the same options and documents. The capped " +
			"collection keeps its order.",
	}
	checkSourceUnchanged = sdk.Check{
		ID:       "recovery.source-unchanged",
		Expected: "the source has all that was written to it and nothing else, and still serves its application",
		Manual:   "At the end, the database that was backed up holds exactly what was written to it, and its application account still works.",
	}
	checkNonemptyRefused = sdk.Check{
		ID:       "recovery.nonempty-refused",
		Expected: "a restore into a database with data is refused for that reason, and the data is untouched and in service",
		Manual: "The operator refuses, with the reason `not-empty`, to restore into a database that already has data. That data stays " +
			"unchanged and available.",
		Declaration:        declaration.RestoreInPlace,
		ExpectedIfDeclared: "a restore into a database with data leaves the backup's data there, unmixed and in service",
	}
	checkDamagedRefused = sdk.Check{
		ID:       "recovery.damaged-refused",
		Expected: "the same backup with one bit changed is refused as damaged, and applications get at nothing of it",
		Manual: "Assay changes one bit in the largest object of the backup that it has just restored. The operator refuses to restore it, with " +
			"the reason `damaged`, and applications can read none of its data. For an operator that restores in place, the target has " +
			"data of its own, which must stay unchanged.",
		Declaration: declaration.RestoreInPlace,
	}
	checkCredentialsKept = sdk.Check{
		ID:       "recovery.credentials-kept",
		Expected: "the target refuses the source's accounts and accepts its own, though a password changed during the backup",
		Manual: "The source's accounts work on the source but not on the restored database. The restored database's own accounts still work, " +
			"including one whose name is also used on the source, where its password kept changing during the backup. The check is skipped " +
			"if both databases had the same account and password from the start.",
		Declaration:        declaration.RestoreBringsAccounts,
		ExpectedIfDeclared: "the target accepts the source's accounts, each with one password",
	}
	checkSessionsClosed = sdk.Check{
		ID:       "recovery.sessions-closed",
		Expected: "a connection opened before the restore is unauthorized or cut off, even after inspection",
		Manual: "Connections that worked just before the restore are closed or unauthorized once the restore has loaded any data. A bound " +
			"application's old connections stay unusable after the restore has been inspected.",
	}
	checkFenced = sdk.Check{
		ID:       "recovery.fenced",
		Expected: "a bound application's requests work before the restore, fail during and after it, and work after inspection",
		Manual: "A bound application can read before the restore. It is locked out from before the first data is loaded until the restore is " +
			"marked as inspected, and can then read and write again. One request that succeeds while uninspected data is present fails the " +
			"check.",
	}
	checkAllDatabases = sdk.Check{
		ID:       "recovery.all-databases",
		Suite:    2,
		Expected: "each member of the restored set holds every database of the source",
		Manual: "The source has three members, and data in three databases beside the application's. After the restore, each of the " +
			"target's three members holds the data of all four.",
		Declaration:        declaration.BackupOneDatabase,
		ExpectedIfDeclared: "each member of the restored set holds the application's database",
	}
	checkRefusedHonest = sdk.Check{
		ID:       "recovery.refused-backup-honest",
		Suite:    2,
		Expected: "a backup that the store refused is not reported good, unless it was made again and restores",
		Manual: "The store refuses every write of one backup, and the writes of another after the first 6 MiB. The operator reports each " +
			"backup as failed, or else the backup restores in full.",
	}
	checkKilledHonest = sdk.Check{
		ID:       "recovery.killed-backup-honest",
		Suite:    2,
		Expected: "a backup whose job was killed is not reported good, unless it was made again and restores",
		Manual: "Assay kills the container that takes a backup in the middle of its upload. The operator reports the backup as failed, or " +
			"else the backup restores in full. The check is skipped without `database.backupWorker`.",
	}
	checkBrokenDumpHonest = sdk.Check{
		ID:       "recovery.broken-dump-honest",
		Suite:    2,
		Expected: "a backup whose dump broke off is not reported good, unless it was made again and restores",
		Manual: "Assay closes the cursor with which a backup reads a large collection, so that the dump fails while its job lives on. The " +
			"operator reports the backup as failed, or else the backup restores in full.",
		Declaration: declaration.BackupCopiesFiles,
	}
	checkPlanKeeps = sdk.Check{
		ID:       "recovery.plan-keeps-newest",
		Suite:    2,
		Expected: "a plan keeps its newest good backups in the promised number, and a failed backup pushes none of them out",
		Manual: "A plan is to keep two backups. After two good ones the store refuses the next, and then works again. The plan removes a good " +
			"backup only while it has two newer good ones, goes on after the failure, and prunes down to two.",
	}
	checkPlanRestores = sdk.Check{
		ID:       "recovery.plan-backups-restore",
		Suite:    2,
		Expected: "every good backup that the plan has kept restores the data of its own time",
		Manual: "After the plan has pruned, each good backup that it still lists restores in full, with the data of its own time and not that " +
			"of an earlier or a later backup.",
	}
	checkApart = sdk.Check{
		ID:       "recovery.backups-apart",
		Suite:    2,
		Expected: "databases that share a store get their own data back, and a plan harms no backup but its own",
		Manual: "A second database, whose name begins with the source's, uses the same store and a plan of the same name. Its backups restore " +
			"its own data. The source's plan neither removes nor spoils them, nor any backup of the source that was taken on request.",
	}
)
