package cluster

import "github.com/assay/assay/scenarios/sdk"

var (
	checkWriteRefused = sdk.Check{
		ID:       "replica.write-refused",
		Expected: "each secondary refuses a write because it is not the primary, and the primary takes it",
		Manual:   "Each secondary answers a direct write with MongoDB's NotWritablePrimary or PostgreSQL's read_only_sql_transaction, and the primary accepts the same write.",
	}
)
