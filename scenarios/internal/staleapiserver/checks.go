package staleapiserver

import (
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkDataIntact = sdk.Check{
		ID:       "stale.data-intact",
		Expected: "the data written before the restart is all there, on PVCs that are not being deleted",
		Manual: "All documents are read back from the new database, and none of its PVCs is being deleted. The check is skipped if the profile " +
			"does not say how to connect to the database.",
		NeedsData: true,
	}
	checkConverges = sdk.Check{
		ID:       "stale.converges",
		Expected: "once the view is fresh, the operator sees the new database, has it running, and acts on the next request",
		Manual: "After the stale view ends, the operator receives the new resource, the database is ready and answers, and the operator " +
			"carries out its deletion. If the resource has no finalizer to show that, the operator must also create another database. The " +
			"check fails at once if a PVC was wrongly deleted, and is inconclusive if the API proxy is lost.",
	}
)
