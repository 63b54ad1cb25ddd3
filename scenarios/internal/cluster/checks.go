package cluster

import (
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkWriteRefused = sdk.Check{
		ID:       "replica.write-refused",
		Expected: "each secondary refuses a write with NotWritablePrimary, and the primary takes it",
		Manual:   "Each secondary answers a direct write with NotWritablePrimary, and the primary accepts the same write.",
	}
)
