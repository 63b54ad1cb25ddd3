package dnsorphans

import (
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkOwnersListed = sdk.Check{
		ID:       "dns.owners-listed",
		Expected: "each owner's members are in the zone under its marker, and each status lists exactly the root domain's owners",
		Manual: "Three databases publish DNS records under one domain at the same time. The zone then has each pod's address and owner marker, " +
			"and the status of each DNSRecord lists exactly those three owners.",
	}
	checkDeletedWithOwner = sdk.Check{
		ID:       "dns.deleted-with-owner",
		Expected: "an owner's entries are gone by the time its DNSRecord is, and go when its database is deleted",
		Manual: "A DNSRecord's entries leave the zone before the resource disappears. After the last database is deleted, the zone holds only " +
			"what it held at the start.",
	}
	checkOrphanDetected = sdk.Check{
		ID:       "dns.orphan-detected",
		Expected: "the metrics and the search for orphans show no orphan at first, and then exactly the two",
		Manual: "The operator's metrics and `assay orphans` first show no orphans. Then one DNSRecord is deleted with its finalizers stripped, " +
			"and another is deleted after its operator's namespace. Both tools must show exactly those two as orphans.",
	}
	checkOrphanReclaimed = sdk.Check{
		ID:       "dns.orphan-reclaimed",
		Expected: "each orphan's entries go when its id is given, a live owner's do not, and status and metrics then agree with the zone",
		Manual: "`assay orphans --reclaim` removes an orphan's entries only when it is given the orphan's id, and refuses the id of an owner " +
			"that still exists. The DNSRecords' status and the metrics then agree with the zone.",
	}
	checkOthersUntouched = sdk.Check{
		ID:       "dns.others-untouched",
		Expected: "the server's journal shows no change to another owner's entries, or to records without a marker",
		Manual: "The DNS server's journal shows that no step changed a name that belongs to someone else, not even briefly. The journal is " +
			"saved as `dns-journal.txt`.",
	}
)
