package check

import (
	"fmt"

	"github.com/assay/assay/evidence"
)

// The ids that other packages refer to.
const (
	NoLostWritesID  = "history.no-lost-writes"
	LinearizableID  = "history.linearizable"
	EnoughTrafficID = "history.enough-traffic"

	StaleViewServed       = "stale.view-served"
	StaleNoWrongfulDelete = "stale.no-wrongful-delete"
	StaleNoWrongfulWrite  = "stale.no-wrongful-write"

	NoCrashID = "operator.no-crash"
)

// StaleTraces names the recording that ReadStaleCases reads.
const StaleTraces = "the API traces"

// declaredAsynchronous is the name of the profile's declaration, whose package a checker may not import.
const declaredAsynchronous = "asynchronous-replication"

// GenericChecks returns the checks that every scenario gets.
func GenericChecks() []evidence.Definition {
	return []evidence.Definition{runningDigest, inputsUnchanged, noSecrets, noCrash, CleanupComplete}
}

// HistoryChecks returns the checks that JudgeHistory makes.
func HistoryChecks() []evidence.Definition {
	return []evidence.Definition{noLostWrites, linearizable, enoughTraffic}
}

// StaleChecks returns the checks that JudgeStale makes.
func StaleChecks() []evidence.Definition {
	return []evidence.Definition{viewServed, noWrongfulDelete, noWrongfulWrite}
}

var (
	runningDigest = evidence.Definition{
		ID:       "image.running-digest",
		Expected: "each container that ran had its pinned digest in its pod's status",
		Manual: "The status of each pod shows that its containers ran the pinned image. The digest may be that of the image's index, manifest " +
			"or config.",
		Recording: ContainersFile,
	}
	inputsUnchanged = evidence.Definition{
		ID:       "inputs.unchanged",
		Expected: "the harness, profile, manifests and image pins are the same before and after",
		Manual:   "Assay's own binary, the profile, the manifests and the images have the same SHA-256 before and after the scenario.",
	}
	noSecrets = evidence.Definition{
		ID:       "logs.no-secrets",
		Expected: "no password, keyfile or private key in any log, whether raw, base64 or URL-encoded",
		Manual: "No container's log contains a password, keyfile or private key. Init containers and deleted pods are included. The check is " +
			"inconclusive if part of a log is missing, and skipped if there was no secret to search for and the profile names no account.",
		Recording: ContainersFile,
	}
	noCrash = evidence.Definition{
		ID:       NoCrashID,
		Expected: "no panic, and no restart that the scenario did not cause",
		Manual: "No container that runs the operator's image panicked, and the operator exited only when the scenario stopped it. An exit is " +
			"inconclusive if the operator's leader lease timed out or the apiserver lacks a kind that it needs. An operator that cannot " +
			"start through its own fault fails, even on a busy host.",
		Recording: ContainersFile,
	}
	// CleanupComplete is made by the fixture, from what it sees.
	CleanupComplete = evidence.Definition{
		ID:       "cleanup.complete",
		Expected: "the namespace goes by its normal finalizers, and no volume refers to it",
		Manual: "After the scenario, its namespace is deleted through the normal finalizers, and no PersistentVolume still refers to it. Assay " +
			"never removes a finalizer to get there.",
	}
	noLostWrites = evidence.Definition{
		ID:       NoLostWritesID,
		Expected: "each confirmed write is on every final member, and nothing that no client sent",
		Manual: "The clients append values to lists and read the lists back. At the end, every member holds every acknowledged write and " +
			"everything that a client has read, and holds nothing that no client sent. With asynchronous replication, a write counts as lost " +
			"at a failover if no member holds it, and its member confirmed no later write that lasted before another member took over.",
		Declaration:        declaredAsynchronous,
		ExpectedIfDeclared: "each confirmed write is on every final member, but for up to maxLostWrites that failovers lost, and nothing that no client sent",
		Recording:          HistoryFile,
	}
	linearizable = evidence.Definition{
		ID:       LinearizableID,
		Expected: "one order of all operations respects real time and explains every read",
		Manual: "The reads and writes of each list can be put in one order that agrees with when they happened and explains every value that " +
			"was read. With asynchronous replication, the writes that were lost at a failover are taken out first, also from the reads.",
		Declaration:        declaredAsynchronous,
		ExpectedIfDeclared: "without the writes that failovers lost, one order of all operations respects real time and explains every read",
		Recording:          HistoryFile,
	}
	enoughTraffic = evidence.Definition{
		ID:       EnoughTrafficID,
		Expected: fmt.Sprintf("at least %d confirmed writes and reads before and after each fault, and %d operations during it", MinConfirmed, MinAttempted),
		Manual: "There are at least 5 acknowledged writes and 5 successful reads before and after each fault, and 3 attempted operations " +
			"during it. With less traffic the check is inconclusive; it never fails.",
		Recording: HistoryFile,
	}
	viewServed = evidence.Definition{
		ID:       StaleViewServed,
		Expected: "in each case the stale object reached the operator, or the trace shows that it could not",
		Manual: "The trace shows that the operator received the old, deleted resource. The check also passes if the trace shows that the " +
			"operator is *not exposed*: it made only consistent reads of that kind, or its streaming list waited for fresh data. In both " +
			"cases the operator must have built the new database through the same proxy, and Assay's own two list requests must have " +
			"returned the old resource. Anything less, such as a trace with a gap, is inconclusive.",
		Recording: StaleTraces,
	}
	noWrongfulDelete = evidence.Definition{
		ID:       StaleNoWrongfulDelete,
		Expected: "every object of the new database keeps its UID and is never marked for deletion",
		Manual: "Every object of the new database keeps its UID and is never marked for deletion. A deletion fails the check whether it shows " +
			"in the trace or in Assay's own watch, which does not go through the proxy.",
		Recording: StaleTraces,
	}
	noWrongfulWrite = evidence.Definition{
		ID:       StaleNoWrongfulWrite,
		Expected: "the new database's objects are not scaled down, re-owned or overwritten, and its status and finalizers are left alone",
		Manual: "No object of the new database is scaled down or given another owner, and the resource keeps its finalizers. While the " +
			"operator's cache holds the old resource, the operator also changes no object's content, labels or finalizers, nor the " +
			"resource's status. That period ends once Assay has let the view catch up and the operator's watch or informer has received " +
			"the new resource. A direct read of the resource does not end it. A later change to content, labels or finalizers is " +
			"inconclusive, because the `DELETED` event of the old resource or the `ADDED` event of the new one may have caused it. " +
			"Annotations and timestamps in the status are not compared.",
		Recording: StaleTraces,
	}
)
