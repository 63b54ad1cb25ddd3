package binding

import (
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkDiscovers = sdk.Check{
		ID:       "binding.discovers-members",
		Expected: "from its binding alone the driver finds every member, and writes and reads BSON over verified TLS",
		Manual: "An application pod has nothing but the mounted binding Secret. Its driver finds exactly the three members, verifies their " +
			"certificates, and reads back every BSON type that it wrote.",
	}
	checkUnboundBlocked = sdk.Check{
		ID:       "binding.unbound-blocked",
		Expected: "an unbound application reaches no member, with or without another's binding, while the bound one reaches each",
		Manual: "A pod without a binding cannot connect to any member, both before any binding exists and while another pod has one. The pod " +
			"with the binding can connect to every member.",
	}
	checkTrustRefreshed = sdk.Check{
		ID:       "binding.trust-refreshed",
		Expected: "the running application's binding gains the new CA, and with that alone it reads its old data",
		Manual: "After a CA rotation, the new CA appears in the Secret that the running pod has mounted. Trusting only that CA, the driver " +
			"verifies each member and reads the data from before.",
		Declaration: declaration.CASubjectKept,
	}
	checkRevoked = sdk.Check{
		ID:       "binding.revoked",
		Expected: "new connections are blocked, open ones are dead, and the old password is refused from a second binding's pod, which still works",
		Manual: "After a binding is removed, its pod cannot open new connections, its open connections stop working, and its password is " +
			"refused even from a pod with another binding. All three worked just before the removal, and the other binding still works.",
	}
)
