package fence

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/sdk"
)

// The checks that Watch.Record makes.
var (
	SessionsClosed = sdk.Check{
		ID:       "recovery.sessions-closed",
		Engine:   evidence.EngineMongoDB,
		Expected: "a connection opened before the restore is unauthorized or cut off, even after inspection",
		Manual: "Connections that worked just before the restore are closed or unauthorized once the restore has loaded any data. A bound " +
			"application's old connections stay unusable after the restore has been inspected.",
	}
	Fenced = sdk.Check{
		ID:       "recovery.fenced",
		Engine:   evidence.EngineMongoDB,
		Expected: "a bound application's requests work before the restore, fail during and after it, and work after inspection",
		Manual: "A bound application can read before the restore. It is locked out from before the first data is loaded until the restore is " +
			"marked as inspected, and can then read and write again. One request that succeeds while uninspected data is present fails the " +
			"check.",
	}
)
