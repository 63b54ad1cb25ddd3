package binding

import (
	"context"
	"regexp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/connect"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/replset"
)

// accounts are the bindings' accounts in one database.
type accounts interface {
	// List returns, by name, the version of the Secret that each was last made from.
	List(ctx context.Context) (map[string]string, error)
	Put(ctx context.Context, account replset.Account, version string, exists bool) error
	Revoke(ctx context.Context, username string) error
	Close()
}

// mayHaveAccounts is false until the replica set has had a primary, which it never
// forgets. No account is made before, so a database that cannot start holds up no removal.
func (p *pass) mayHaveAccounts() bool { return p.db != nil && p.db.Status.Initialized }

// open connects and lists the accounts, once a pass.
func (p *pass) open(ctx context.Context) error {
	if !p.mayHaveAccounts() {
		return outcome.Wait("DatabaseNotReady", "waiting for database %s to start", p.db.Name)
	}
	if p.conn == nil && p.connErr == nil {
		if p.conn, p.connErr = p.connect(ctx, p.db); p.connErr == nil {
			p.existing, p.connErr = p.conn.List(ctx)
		}
	}
	return p.connErr
}

func (p *pass) disconnect() {
	if p.conn != nil {
		p.conn.Close()
	}
}

type members struct{ *connect.Set }

func (r *reconciler) connectToMembers(ctx context.Context, db *v1alpha1.MongoDB) (accounts, error) {
	set, err := connect.To(ctx, r.guard, db, r.clusterDomain)
	if err != nil {
		return nil, err
	}
	return members{set}, nil
}

// mark is kept with each account. One without it is somebody else's, whatever its name.
type mark struct {
	Secret string `bson:"bindingSecret"`
}

func (m members) List(ctx context.Context) (map[string]string, error) {
	var info struct {
		Users []struct {
			User string
			Mark mark `bson:"customData"`
		}
	}
	filter := bson.D{
		{Key: "user", Value: bson.Regex{Pattern: "^" + regexp.QuoteMeta(objects.BindingAccountPrefix)}},
		{Key: "customData.bindingSecret", Value: bson.D{{Key: "$type", Value: "string"}}},
	}
	err := m.Primary.Run(ctx, bson.D{{Key: "usersInfo", Value: 1}, {Key: "filter", Value: filter}}, &info)
	versions := map[string]string{}
	for _, u := range info.Users {
		versions[u.User] = u.Mark.Secret
	}
	return versions, err
}

func (m members) Put(ctx context.Context, a replset.Account, version string, exists bool) error {
	verb := "createUser"
	if exists {
		verb = "updateUser"
	}
	return m.Primary.Run(ctx, a.Command(verb, bson.E{Key: "customData", Value: mark{version}}), nil)
}
