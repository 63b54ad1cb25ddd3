// Package declaration lists what a profile may say that its operator promises in place of what a check
// expects by default. None excuses a wrongful delete or a leaked secret, and only
// asynchronous-replication excuses lost data, up to a limit.
package declaration

import "slices"

// The names under a profile's declares.
const (
	TLSOptional            = "tls-optional"
	CASubjectKept          = "ca-subject-kept"
	RestoreInPlace         = "restore-in-place"
	RestoreBringsAccounts  = "restore-brings-accounts"
	RestoreCreatesDatabase = "restore-creates-database"
	RestoreReplaysArchive  = "restore-replays-archive"
	OwnBucketLayout        = "own-bucket-layout"
	SecretsKept            = "secrets-kept"
	BackupOneDatabase      = "backup-one-database"
	BackupCopiesFiles      = "backup-copies-files"
	EvictionNeedsCordon    = "eviction-needs-cordon"
	Asynchronous           = "asynchronous-replication"
)

// Declaration is one promise that an operator may make.
type Declaration struct {
	Name string
	// Means is the promise, as a sentence for reports.
	Means string
}

// All returns every declaration.
func All() []Declaration {
	return []Declaration{
		{TLSOptional, "Members also serve clients without TLS, which still need an account."},
		{CASubjectKept, "A rotated CA has a new key, but may keep the old one's subject."},
		{RestoreInPlace, "A restore into a database with data replaces that data with the backup's."},
		{RestoreBringsAccounts, "A restore gives the target the accounts of the backup's source."},
		{RestoreCreatesDatabase, "A restore creates a new database from the backup, and never fills one that exists."},
		{RestoreReplaysArchive, "A restore goes on past the end of the backup, through all that the source has archived of its write-ahead log."},
		{OwnBucketLayout, "Backups are stored under keys of the operator's own choice, with no marker that names their owner. Reclaiming orphans is not tested, and teardown does not look at the bucket."},
		{SecretsKept, "Secrets that the operator made for a database stay after its delete, even when no data is retained."},
		{BackupOneDatabase, "A backup holds the application's database, and no other database of its servers."},
		{BackupCopiesFiles, "A backup copies a member's files and makes no query, so a dump that breaks off is not tested."},
		{EvictionNeedsCordon, "A member may be evicted only once its node is cordoned, so whether a drain completes may stay untested."},
		{Asynchronous, "The primary confirms a write before any replica has it, so a failover may lose confirmed writes, up to the profile's maxLostWrites."},
	}
}

// Names returns the name of every declaration.
func Names() (names []string) {
	for _, d := range All() {
		names = append(names, d.Name)
	}
	return names
}

// Named returns a declaration, and whether there is one of that name.
func Named(name string) (Declaration, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(d Declaration) bool { return d.Name == name }); i >= 0 {
		return all[i], true
	}
	return Declaration{}, false
}
