package engine

import (
	"context"
	"crypto/x509"
	"time"

	"github.com/assay/assay/scenarios/sdk"
)

// InspectionTimeout bounds each request of an Inspection.
const InspectionTimeout = 5 * time.Second

// Inspection tests the fields of a profile one by one. It goes to any address and trusts any server, so that
// one wrong field hides no other.
type Inspection interface {
	// UsualPort is where a member listens by default.
	UsualPort() string
	// Presented returns the server's certificates, even if it goes on to refuse the client's.
	Presented(ctx context.Context, address string) ([]*x509.Certificate, error)
	// Greet does not log in, and so tests the client's certificate alone.
	Greet(ctx context.Context, address string) (Greeting, error)
	// Roles logs in, and returns the account's roles.
	Roles(ctx context.Context, address string, account sdk.Account) ([]string, error)
	// MayWrite makes a write as the application. Where no Greeting names the primary, a replica refuses it as NotPrimary.
	MayWrite(ctx context.Context, address string) error
	// MayAdminister returns an error unless the administrator has the rights that the scenarios need.
	MayAdminister(ctx context.Context, address string) error
}

// Greeting is what a member of a replica set tells anyone of itself. It is empty for any other member.
type Greeting struct {
	// Me is the host by which the set knows it, once it has joined.
	Me, ReplicaSet string
	Primary        bool
}
