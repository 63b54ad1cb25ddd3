package credentials

import (
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkNewPassword = sdk.Check{
		ID:       "password.new-accepted",
		Suite:    2,
		Expected: "after the application's password is changed, every member lets the application read with the new one",
		Manual: "After the operation `change-password`, the application's Secret holds another password, and the application can read its " +
			"database on every member with that password. This must still hold after the operator and a member have restarted.",
	}
	checkOldPassword = sdk.Check{
		ID:       "password.old-refused",
		Suite:    2,
		Expected: "every member refuses a login with the application's old password, while the new one gets in",
		Manual: "Every member refuses a new connection with the application's old password: MongoDB with AuthenticationFailed, and PostgreSQL " +
			"with an SQLSTATE of class 28. This must still hold after the operator and a member have restarted.",
	}
	checkAdminPassword = sdk.Check{
		ID:       "password.admin-changed",
		Suite:    2,
		Expected: "after the administrator's password is changed, every member accepts the new one and refuses a login with the old one",
		Manual: "After the operation `change-admin-password`, every member accepts the administrator's new password, and refuses " +
			"a login with the old one. If the profile has `scale`, the operator can then grow the database to 5 members. " +
			"The new password still holds after the operator and a member have restarted.",
	}
	checkChainValid = sdk.Check{
		ID:       "certificates.chain-valid",
		Suite:    2,
		Expected: "what each member presents is always valid under the published CA bundle, and no certificate outlives its issuers",
		Manual: "The chain that each member presents is valid under the CA bundle that is published at that moment: in MongoDB for the member's " +
			"host name, and in PostgreSQL for the Service's. The member's certificate ends no later than the CAs above it. " +
			"Assay looks at an ordinary database, and about once a second while certificates are renewed.",
	}
	checkRenewed = sdk.Check{
		ID:       "certificates.renewed-unasked",
		Suite:    2,
		Expected: "with nothing asked, every member twice presents a new certificate that ends later, and still serves clients",
		Manual: "In a database from the operation `create-short-lived`, every member presents a new certificate that expires later, twice in " +
			"a row and each time within `database.renewalTimeout`. Afterwards the members are healthy and replicate a write.",
	}
	checkTrustKept = sdk.Check{
		ID:       "certificates.trust-kept",
		Suite:    2,
		Expected: "a client with the CA bundle from before the renewals accepts every member throughout",
		Manual: "A client that read the CA bundle before the renewals accepts every renewed certificate. A CA that expires within a day may be " +
			"replaced, if the new CA is published before any member depends on it.",
	}
)

func checks() []sdk.Check {
	return []sdk.Check{steps.MembersHealthy, checkNewPassword, checkOldPassword, checkAdminPassword, checkChainValid, checkRenewed, checkTrustKept}
}
