package standalone

import (
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	checkPlaintextRefused = sdk.Check{
		ID:                 "tls.plaintext-refused",
		Expected:           "every member refuses a client without TLS, while a good client gets in",
		Manual:             "Every member refuses a client that does not use TLS. MongoDB must close the connection, and PostgreSQL must reject it by `pg_hba.conf`.",
		Declaration:        declaration.TLSOptional,
		ExpectedIfDeclared: "every member refuses a client that has neither TLS nor an account, while a good client gets in",
	}
	checkUntrustedRefused = sdk.Check{
		ID:       "tls.untrusted-refused",
		Expected: "a client that does not trust the CA gets an unknown authority from every member, while a good client gets in",
		Manual:   "A client that does not trust the database's CA rejects every member's certificate as signed by an unknown authority.",
	}
	checkHostnameRefused = sdk.Check{
		ID:       "tls.hostname-refused",
		Expected: "a client that expects another service's name gets a host name mismatch from every member, while a good client gets in",
		Manual: "A client that expects the host name of another Service rejects every member's certificate, so the certificates are not valid " +
			"for unrelated names.",
	}
	checkAnonymousRefused = sdk.Check{
		ID:       "auth.anonymous-refused",
		Expected: "a client without an account is refused by every member, while a good client gets in",
		Manual: "Every MongoDB member answers Unauthorized to a read from a client that has not logged in. Every PostgreSQL member refuses " +
			"the names of both accounts without their passwords.",
	}
	roundTrips = []sdk.Check{{
		ID:       "data.bson-round-trip",
		Engine:   evidence.EngineMongoDB,
		Expected: "a majority write of every BSON type comes back byte for byte from every member",
		Manual: "A document with every BSON type, including user-defined binary subtypes, is written to a majority and read back from each " +
			"member byte for byte.",
	}, {
		ID:       "data.sql-round-trip",
		Engine:   evidence.EnginePostgres,
		Expected: "a row with values of the built-in types comes back unchanged from every member",
		Manual: "A row with extreme values of PostgreSQL's common built-in types, one of them large enough to be stored out of line, is " +
			"written through the Service and read back unchanged from each member.",
	}}
	checkAppScoped = sdk.Check{
		ID:       "auth.app-scoped",
		Expected: "the application account reads and writes its own database, and every member refuses it what lies outside",
		Manual: "The application's account can read and write its own database. In MongoDB it gets Unauthorized for `replSetGetStatus` and for " +
			"other databases, and has no privilege elsewhere. In PostgreSQL it cannot read `pg_authid` or the server's files, and has no " +
			"role that is a superuser, creates roles or databases, replicates, reads or writes all data, or sees or ends others' sessions. It can " +
			"create nothing in another database.",
	}
	checkMonitoring = sdk.Check{
		ID:       "monitoring.live",
		Expected: "every member's insert counter grows by at least the number of documents written, and not with as many reads",
		Manual: "Each member's insert metric grows by at least the number of documents that Assay inserts. It does not grow when Assay makes " +
			"the same number of reads. In PostgreSQL only the primary counts inserts, so only its metric is read. Its " +
			"counters come late, so Assay makes 1000 reads there, and the metric must not have grown by that many once it shows the inserts.",
	}
	checkLeafRenewed = sdk.Check{
		ID:       "renewal.leaf",
		Expected: "every member presents a new certificate that clients already trust and that ends later than the old one, or with its CA, and the data is intact",
		Manual: "After a renewal, each member presents a new certificate that expires later than the old one, or at the same time as its CA. " +
			"Clients with the old CA bundle accept the members throughout, and the data is intact.",
	}
	checkCAOverlap = sdk.Check{
		ID:       "renewal.ca-overlap",
		Expected: "under a CA with a new key and subject, every member serves clients that trust only the old CA or only the new one, and the data is intact",
		Manual: "After a CA rotation, the root CA has a new key and a new subject name. Clients with the old CA bundle accept the members " +
			"throughout. Afterwards a client can read the data whether it trusts only the old CA or only the new one. The certificate " +
			"chains are saved in `overlap/`.",
		Declaration:        declaration.CASubjectKept,
		ExpectedIfDeclared: "under a CA with a new key, every member serves clients that trust only the old CA or only the new one, and the data is intact",
	}
	checkUnderTraffic = sdk.Check{
		ID:       "renewal.under-traffic",
		Expected: "a client that keeps writing on new connections loses no acknowledged write, and still writes afterwards",
		Manual: "A client keeps writing, on a new connection each time, during the renewal and the CA rotation. It loses no acknowledged write " +
			"and can still write afterwards. The longest gap between its writes is recorded.",
		Recording: check.HistoryFile,
		Includes:  check.NoLostWritesID,
	}
)

// Checks returns the checks that Run makes.
func Checks() []sdk.Check {
	return slices.Concat(
		[]sdk.Check{steps.MembersHealthy, checkPlaintextRefused, checkUntrustedRefused, checkHostnameRefused, checkAnonymousRefused},
		roundTrips, []sdk.Check{checkAppScoped, checkMonitoring, checkLeafRenewed, checkCAOverlap, checkUnderTraffic},
	)
}
