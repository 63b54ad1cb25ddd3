// Package engine is what the scenarios need of a database, whatever its kind. The packages below it
// implement that with a driver each, and package engines picks one.
package engine

import (
	"context"
	"crypto/x509"
	"time"

	"github.com/assay/assay/scenarios/sdk"
)

// Engine works on one database, as it was found at one moment.
type Engine interface {
	Access
	Topology
	Data
	Histories
	Inspection
	Lifecycle
	Samples
	Backups
}

// Client says where a connection goes and as whom. By default it uses TLS, and trusts the database's CA.
type Client struct {
	// Host is one member's. Without it the client comes as an application does, and reaches the primary.
	Host string
	// Account is empty for a client that has none.
	Account sdk.Account
	// Plaintext turns TLS off, TrustsNobody empties its trust, and ServerName is a name to expect in place of the right one.
	Plaintext, TrustsNobody bool
	ServerName              string
}

// Request is a small request that needs certain rights.
type Request int

// The requests. Read and Write are of the application's database.
const (
	Connect Request = iota
	Read
	Write
	Administer
)

// Access is about connections and accounts.
type Access interface {
	// Try makes one request over a new connection. A failure to connect is returned at once.
	Try(ctx context.Context, c Client, r Request) error
	// Answer returns the database's own name for a refusal.
	Answer(Reason) string
	// Handshake returns the chain that a member presents to a client that trusts the bundle.
	Handshake(ctx context.Context, m sdk.Member, bundle []byte) ([]*x509.Certificate, error)
	// CertifiedAddress returns the host and port for whose host a member's certificate must be valid.
	CertifiedAddress(m sdk.Member) string
	// Attributable returns an error if it finds that a client which comes as an application does cannot tell which member answers.
	Attributable(ctx context.Context) error
	// Confined returns a Violation if a member lets the application's account do anything outside its
	// own database. Otherwise it says what was refused.
	Confined(ctx context.Context, m sdk.Member) (observed string, err error)
}

// Topology is about the members' roles, as the database itself reports them.
type Topology interface {
	// AwaitHealthy waits until exactly one of the expected members is the primary and all others follow it.
	AwaitHealthy(ctx context.Context, within time.Duration) (primary sdk.Member, err error)
	// Standing asks the member in the pod at an address. It sends no password and verifies no certificate,
	// so it needs no more of the database than its dialer and client certificate.
	Standing(ctx context.Context, m sdk.Member, ip string) (Standing, error)
	// AwaitMissed waits until the primary sees that a replica no longer follows it.
	AwaitMissed(ctx context.Context, primary, replica sdk.Member, within time.Duration) error
	// FailoverPatience is several times what it usually takes to replace a lost primary.
	FailoverPatience() time.Duration
	// Voting is nil for a database whose primary is chosen by its operator, and not by its members.
	Voting() Voting
}

// Standing is what a member tells anyone of itself.
type Standing struct {
	// Serves says that it is a primary or a replica, and not starting, stopping or removed.
	Serves bool
	// Voters is how many members it knows to be electable, or 0.
	Voters int
}

// Voting is about a database whose members elect their primary.
type Voting interface {
	// OpenVotes returns a client that can ask one member for its configuration again and again.
	OpenVotes(m sdk.Member) (VoteReader, error)
	// AwaitAllVote waits until the expected members' votes count. Any other set of voters is a Violation.
	AwaitAllVote(ctx context.Context, primary sdk.Member) error
	// Elect makes a member the primary.
	Elect(ctx context.Context, m sdk.Member) error
}

// VoteReader reads one member's configuration.
type VoteReader interface {
	Read(ctx context.Context) (Votes, error)
	Close()
}

// Votes is one version of the configuration. One that was forced has no Term.
type Votes struct {
	Term, Version int64
	// Voters are the hosts that have a vote.
	Voters []string
}

// Data is about what the application stores.
type Data interface {
	// WriteEveryType stores a value of every type, unless that has been done.
	WriteEveryType(ctx context.Context) error
	// EveryTypeIntact returns a Violation if a member's copy of those values differs from what was written.
	EveryTypeIntact(ctx context.Context) error
	Counters() Counters
	// Open returns a client that connects when it needs to.
	Open(c Client) (Session, error)
}

// Counters describes the statistics of inserted records.
type Counters struct {
	// OnReplicas says that a replica counts the records that it is sent.
	OnReplicas bool
	// Late says that a scrape may show the counters of half a minute ago.
	Late bool
}

// Record is one document or row.
type Record struct {
	ID   int64
	Text string
}

// Session reads and writes named sets of records. A set comes to be with its first record.
type Session interface {
	// Insert returns nil once the write is as durable as the database promises.
	Insert(ctx context.Context, set string, records ...Record) error
	Records(ctx context.Context, set string) ([]Record, error)
	// Ping sends a command that touches no record.
	Ping(ctx context.Context) error
	Close()
}

// WithSession gives use a new session for the length of the call.
func WithSession(d Data, c Client, use func(Session) error) error {
	s, err := d.Open(c)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}
