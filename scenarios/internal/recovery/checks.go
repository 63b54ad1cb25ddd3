package recovery

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkIdentical = sdk.Check{
		ID:       "recovery.bson-identical",
		Engine:   evidence.EngineMongoDB,
		Expected: "the restored documents are byte for byte the source's, and a write made after the backup is absent",
		Manual: "The restored documents are byte for byte those of the source database, and a document that was written after the backup is " +
			"absent.",
	}
	checkPointInTime = sdk.Check{
		ID:       "recovery.point-in-time",
		Expected: "of the ordered writes to two collections or tables, the target holds a prefix that ends during the backup",
		Manual: "During the backup, Assay makes numbered writes that alternate between two collections or tables, some in transactions, and keeps a " +
			"count of them in the larger. The restored database must hold all writes up to one number, none after it, and a count " +
			"that agrees. The check is inconclusive unless there were writes both before and after that number.",
		Declaration:        declaration.RestoreReplaysArchive,
		ExpectedIfDeclared: "the target holds all of the ordered writes that were made during the backup, since all were archived",
	}
	checkValidationKept = sdk.Check{
		ID:       "recovery.validation-kept",
		Engine:   evidence.EngineMongoDB,
		Expected: "an old document that breaks the validator survives, and the validator refuses a new one",
		Manual: "An old document that breaks its collection's validator is still there after the restore. The validator refuses a new invalid " +
			"document with DocumentValidationFailure, and accepts a valid one.",
	}
	checkIndexesKept = sdk.Check{
		ID:       "recovery.indexes-kept",
		Expected: "unique, partial and other indexes have the keys and the options that they had",
		Manual: "The restored indexes have the same keys and options as in the source, and there are no others. In MongoDB they are unique, " +
			"TTL, partial and hidden ones. In PostgreSQL they are unique, expression, partial, covering, GIN and GiST ones, and each must be valid.",
	}
	checkCollectionsKept = sdk.Check{
		ID:       "recovery.collections-kept",
		Engine:   evidence.EngineMongoDB,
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
			"unchanged and available. If a restore creates its database, it may also be ignored when that database exists.",
		Declaration:        declaration.RestoreInPlace,
		ExpectedIfDeclared: "a restore into a database with data leaves the backup's data there, unmixed and in service",
	}
	checkDamagedRefused = sdk.Check{
		ID:       "recovery.damaged-refused",
		Expected: "the same backup with one bit changed is refused as damaged, and applications get at nothing of it",
		Manual: "Assay changes one bit in the largest object, WAL apart, of the backup that it has just restored. The operator refuses to restore it, with " +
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
	checkAllDatabases = sdk.Check{
		ID:       "recovery.all-databases",
		Suite:    2,
		Expected: "each restored member holds every database of the source",
		Manual: "The source has three members, and data in three databases beside the application's. After the restore, each of the " +
			"target's three members holds the data of all four.",
		Declaration:        declaration.BackupOneDatabase,
		ExpectedIfDeclared: "each restored member holds the application's database",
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
		Engine:   evidence.EngineMongoDB,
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
		Declaration:        declaration.RestoreReplaysArchive,
		ExpectedIfDeclared: "every good backup that the plan has kept restores the data of its own time or later",
	}
	checkApart = sdk.Check{
		ID:       "recovery.backups-apart",
		Suite:    2,
		Expected: "databases that share a store get their own data back, and a plan harms no backup but its own",
		Manual: "A second database, whose name begins with the source's, uses the same store and a plan of the same name. Its backups restore " +
			"its own data. The source's plan neither removes nor spoils them, nor any backup of the source that was taken on request.",
	}
)

// The checks that only PostgreSQL has.
var (
	checkRowsIdentical = sdk.Check{
		ID:       "recovery.rows-identical",
		Engine:   evidence.EnginePostgres,
		Expected: "the restored rows are the source's, value for value, and a write made after the backup is absent",
		Manual: "The restored tables have exactly the source's rows, one of them with extreme values of the built-in types. A row that was " +
			"written after the backup is absent.",
		Declaration:        declaration.RestoreReplaysArchive,
		ExpectedIfDeclared: "the restored rows are the source's, value for value, with a write that was made and archived after the backup",
	}
	checkSchemaKept = sdk.Check{
		ID:       "recovery.schema-kept",
		Engine:   evidence.EnginePostgres,
		Expected: "columns, partitions, views, a trigger and a large object are as they were",
		Manual: "Columns keep their types, defaults and generated values. A partitioned table, a view, a materialized view, a trigger with its " +
			"function, and a large object are restored with the same definitions and content.",
	}
	checkConstraintsKept = sdk.Check{
		ID:       "recovery.constraints-kept",
		Engine:   evidence.EnginePostgres,
		Expected: "the constraints are as they were and refuse rows that break them, and an old row that breaks one survives",
		Manual: "Primary key, unique, not-null, foreign key, check and exclusion constraints have the same definitions. Each refuses a row that " +
			"breaks it with its own SQLSTATE, and valid rows are accepted. An old row that breaks a `NOT VALID` check is still there.",
	}
	checkSequencesKept = sdk.Check{
		ID:       "recovery.sequences-kept",
		Engine:   evidence.EnginePostgres,
		Expected: "no sequence would hand out a value again",
		Manual: "An identity column's, a serial column's and a descending sequence have the same definitions, and go on after the last value " +
			"that the source had handed out, even if no row has that value. One that was in use during the backup is ahead of every restored " +
			"row. A sequence may skip values.",
	}
)

// aspectChecks compare a restored database with its source. Each aspect has at most one for each engine.
var aspectChecks = []struct {
	sdk.Check
	aspect engine.Aspect
}{
	{checkIdentical, engine.AspectData}, {checkRowsIdentical, engine.AspectData},
	{checkIndexesKept, engine.AspectIndexes},
	{checkCollectionsKept, engine.AspectStructures}, {checkSchemaKept, engine.AspectStructures},
	{checkValidationKept, engine.AspectRules}, {checkConstraintsKept, engine.AspectRules},
	{checkSequencesKept, engine.AspectSequences},
}
