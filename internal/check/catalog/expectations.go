package catalog

var expectations = map[string]string{
	"auth.anonymous-refused": "A read without an account gets Unauthorized.",
	"auth.app-scoped":        "The application account reads and writes its own database, gets Unauthorized for replSetGetStatus and other databases, and has no privilege outside its own.",

	"backups.retained-restorable": "After a delete under Retain the backup's objects are unchanged and marked, its resource says that it is orphaned, and a restore gives back the document that was written.",
	"backups.plan-stopped":        "A plan that fired for that database says that it has stopped, and makes no resource or object for four periods after a running namesake's own backup. No key of the namesake's names one of the plan's backups.",
	"backups.purged":              "The namesake is deleted under Delete, and its objects and its backup resource go.",
	"backups.namesake-untouched":  "The first database's backup resource, marker and objects are still there, the objects byte for byte.",
	"backups.restored-prefix":     "The restored database's backup has its own UID and marker, and goes under its own policy, Delete, while its source's stays.",
	"backups.tenant-deleted":      "The namespace is deleted with a database of each policy running. One prefix goes; the other stays whole and marked.",
	"backups.orphan-reclaimed":    "The code of `assay orphans --reclaim` removes the prefix of a database whose finalizer was stripped, once the minimum age allows, and nothing alive, retained, unmarked or foreign. With the namespace gone it finds the retained prefixes, and removes only the one named. Skipped for operators of another API group.",

	"binding.discovers-members": "From the URI the driver finds exactly the three members, verifies each one's certificate, and reads back every BSON type byte for byte.",
	"binding.unbound-blocked":   "An unbound pod reaches no member, both before any binding exists and beside one, while the bound pod reaches each.",
	"binding.trust-refreshed":   "After a CA rotation the running pod's mount gains the new CA, and with only that CA the driver verifies each member and reads the old data.",
	"binding.revoked":           "After removal, new connections are blocked, an open connection to each member is dead, and the old password gets AuthenticationFailed from a second binding's pod. All three worked just before, and still do for the second binding.",

	"chaos.recovers":            "After each fault, exactly the members asked for are healthy, vote, serve clients and hold every confirmed write.",
	"chaos.votes-removed-first": "In a shrink, no removed member's pod terminates while it still has a vote.",
	"chaos.volumes-released":    "After a shrink the removed members' claims go, and the other members' stay. Skipped if the profile's resource ignores `.DeleteVolumes`.",

	"cleanup.complete": "The namespace goes by its normal finalizers, and no volume refers to it. The harness never strips a finalizer to get there.",

	"data.bson-round-trip": "A majority write of every BSON type, user-defined binary subtypes included, comes back byte for byte.",

	"dns.owners-listed":      "After all three publish at once, the zone has each pod's address and marker, and each status lists exactly the three.",
	"dns.deleted-with-owner": "A record's entries are gone by the time it is. When the last owner's database is deleted, the zone holds nothing new.",
	"dns.orphan-detected":    "The metrics and the search of `assay orphans` show no orphan at first. Then one record is stripped of its finalizers, another loses its operator's namespace, and they show exactly those two.",
	"dns.orphan-reclaimed":   "The code of `assay orphans --reclaim` refuses a live owner, takes no orphan unnamed, and removes each by its id; status and metrics follow.",
	"dns.others-untouched":   "At no step does the server's journal show a change to another's name, even one that was put back. It is saved as `dns-journal.txt`.",

	"explore.fault-free":       "Each workload runs to its end at least twice without a fault, and the operator writes through the API proxy. It never fails: without that there is nothing to compare with.",
	"explore.triggers-fired":   "The most destructive plans are all tried, and the trace shows that each tried plan's fault took effect. It never fails, and says how many plans were tried, pruned and left.",
	"explore.no-live-deletion": "No object is deleted, or marked for deletion, in a step that it comes through without the fault. The harness's own watch sees this, by UID.",
	"explore.data-intact":      "Every document written to the present database, after each step, is read back after each later one. Skipped where there is no database.",
	"explore.no-panic":         "The operator neither panics nor ends unasked.",
	"explore.converges":        "After the fault the operator starts, the step is done within four times its usual time (45 s at least), the members answer, and the namespace can be removed.",
	"explore.same-end-state":   "The same objects exist as without the fault, with the same fields, apart from what differs among those runs.",
	"explore.same-counts":      "Each object is created and deleted as often as without the fault. After missed events it may be less often.",

	"failover.elected": "With the primary paused, another member confirms majority writes and holds all confirmed data, and the set is whole again afterwards.",

	"history.no-lost-writes": "Each confirmed write is on every final member, each list begins with what was read from it, and no member holds what no client sent.",
	"history.linearizable":   "For each list, one order of all operations respects real time and explains every read.",
	"history.enough-traffic": "There are 5 confirmed writes and 5 confirmed reads before and after each fault, and 3 operations during it. Less is inconclusive, never a failure.",

	"image.running-digest": "Each container that ran had its pinned digest (index, manifest or config) in its pod's status.",

	"inputs.unchanged": "The harness's binary, the profile, the manifests and the images have the same SHA-256 before and after.",

	"logs.no-secrets": "No log of any container, init containers and deleted pods included, holds a password, keyfile or private key. A gap in a log is inconclusive. It is skipped if there was no secret to search for and the profile names no account.",

	"members.healthy": "Every member lists exactly the expected members, and the same one primary.",

	"monitoring.live": "The member's insert counter grows by at least the documents written, and not with as many reads.",

	"operator.no-crash": "No container of the operator's image panicked, and the operator ended only when the scenario ended it. An end because its lease timed out, or because the server lacks a kind, is inconclusive. An operator that cannot start through its own fault fails, on a busy host too.",

	"quorum.majority-refused": "The primary confirms a majority write; then, with all secondaries paused, it answers the next with a write-concern time-out or a not-primary error. That write is recorded as ambiguous.",

	"recovery.bson-identical":   "The raw documents are the same, and a write made after the backup is absent.",
	"recovery.point-in-time":    "Of numbered writes that alternate between two collections during the backup, some in transactions, the target holds a prefix, and a count of them that is kept at the start of a large collection agrees with it. Inconclusive unless writes came both before and after the cut.",
	"recovery.validation-kept":  "An old document that breaks the validator survives. A new one gets DocumentValidationFailure, and a valid one is accepted.",
	"recovery.indexes-kept":     "Unique, TTL, partial and hidden indexes have the same keys and options, and there is no other.",
	"recovery.collections-kept": "A view, a capped collection in its order, and a time series have the same options and documents.",
	"recovery.source-unchanged": "At the end the source has exactly what was written to it, and serves its application account.",
	"recovery.nonempty-refused": "A restore into a database with data is refused as `not-empty`, and that data is untouched and in service.",
	"recovery.damaged-refused":  "The backup that was just restored, with one bit of its largest object changed, is refused as `damaged`, and applications can reach nothing of it.",
	"recovery.credentials-kept": "The source's accounts fail on the target and work on the source. The target's own work, including one whose namesake on the source changed its password throughout the backup. Skipped if both had the same account and password from the start.",
	"recovery.sessions-closed":  "Connections that worked just before the restore are unauthorized or cut off once it has loaded anything. The binding's stay so after inspection.",
	"recovery.fenced":           "A bound application pod reads before the restore, is refused from before the first data is loaded until after the restore, and reads and writes after inspection. One request that succeeds beside uninspected data fails the check.",

	"renewal.leaf":          "After a renewal the member presents a new certificate that ends later than the old one, or when its CA does. The old trust accepts it throughout, and the data is intact.",
	"renewal.ca-overlap":    "After a rotation the root CA has a new key and subject. The old trust works throughout, and then clients that trust only the old CA or only the new one both read the data. The chains are saved in `overlap/`.",
	"renewal.under-traffic": "A client that writes on a new connection each time, through both renewals, loses no acknowledged write and still writes afterwards. Its longest gap is recorded.",

	"replica.write-refused": "Each secondary answers a write with NotWritablePrimary, and the primary takes it.",

	ScaleStep:                "There is one for each step of the sizes, by default `scale.3-5`, `scale.5-7` and `scale.7-3`. After the change from N to M members, exactly those members are healthy, MongoDB counts the vote of each, each holds every confirmed write, removed pods are gone and not replaced, and no pod terminated while it had a vote.",
	"scale.volumes-released": "The removed members' claims are gone, with their volumes where the storage class deletes them, and the other claims keep their UIDs. Skipped if the profile's resource ignores `.DeleteVolumes`.",

	"stale.view-served":        "The trace shows that the old object reached the operator, or that the operator is *not exposed*: it made only consistent reads of the kind, or its streaming list waited. As a control, it built the new database through the same proxy. The harness's own two lists found the old object. Anything less, such as a trace with a gap, is `inconclusive`.",
	"stale.no-wrongful-delete": "Every object of the new database keeps its UID and is never marked for deletion. Either the trace or the harness's own watch, which bypasses the proxy, can fail it.",
	"stale.no-wrongful-write":  "No object is scaled down or re-owned, and the resource keeps its finalizers. While the operator holds the old object, it changes no content, label or finalizer, nor the resource's status. It holds it until its cache is served the new one after the release, or its informer lists again; a live read does not count. From then to the end of the trace, such a change, other than to the status, is `inconclusive`: the old object's `DELETED` event or the new one's `ADDED` may have caused it. Annotations and the status's timestamps are not compared.",
	"stale.data-intact":        "All documents are read back, and no claim is being deleted. Skipped if the profile gives no way to the data.",
	"stale.converges":          "The operator is served the new UID, the database answers and is ready, and the operator carries out its deletion. Where no finalizer asks that of the operator, it also makes another database. It fails at once if a claim was wrongfully deleted. If the API proxy is lost, it is `inconclusive`.",

	"teardown.failed-create":          "A database that has put something into the bucket and then failed for good is deleted, and its resource and its objects go.",
	"teardown.retrying-create":        "The same, while its creation is still being retried.",
	"teardown.operator-down":          "The same, for a delete made while the operator is down.",
	"teardown.create-resumes":         "The operator is restarted during a failing creation. Once the obstacle is gone the database takes a majority write, with no change to its spec.",
	"teardown.cleanup-retried":        "With a wrong key to the store the resource stays and says why, before and after a restart. With the right key it goes, and its objects too.",
	"teardown.foreign-finalizer-kept": "A finalizer that was there before the operator's is the only one left after the clean-up.",
	"teardown.namespace":              "A running database's Secrets are deleted, with a quota against new ones, and then its namespace. The namespace goes, and the bucket is empty.",

	"tls.plaintext-refused": "A client without TLS has its connection closed.",
	"tls.untrusted-refused": "A client without the CA reports an unknown authority.",
	"tls.hostname-refused":  "A client that expects another service's name reports a mismatch.",
}
