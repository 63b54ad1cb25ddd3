package backup

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/archive"
	"github.com/assay/assay/operator/internal/connect"
	"github.com/assay/assay/operator/internal/replset"
)

// server is what the controllers ask of a replica set.
type server interface {
	Grant(ctx context.Context, account replset.Account) error
	Revoke(ctx context.Context, username string) error
	// Databases names those that hold anything, MongoDB's own apart.
	Databases(ctx context.Context) ([]string, error)
	Close()
}

type members struct{ *connect.Set }

func (s *shared) connectToMembers(ctx context.Context, db *v1alpha1.MongoDB) (server, error) {
	set, err := connect.To(ctx, s.guard, db, s.ClusterDomain)
	if err != nil {
		return nil, err
	}
	return members{set}, nil
}

// open connects once a reconcile.
func (t *task) open(ctx context.Context) (err error) {
	if t.conn == nil {
		t.conn, err = t.connect(ctx, t.db)
	}
	return err
}

func (t *task) disconnect() {
	if t.conn != nil {
		t.conn.Close()
	}
}

func (m members) Grant(ctx context.Context, a replset.Account) error {
	return m.Primary.Run(ctx, a.Command("createUser"), nil)
}

func (m members) Databases(ctx context.Context) (names []string, err error) {
	var list struct{ Databases []struct{ Name string } }
	err = m.Primary.Run(ctx, bson.D{{Key: "listDatabases", Value: 1}, {Key: "nameOnly", Value: true}}, &list)
	for _, database := range list.Databases {
		if !archive.Internal(database.Name) {
			names = append(names, database.Name)
		}
	}
	return names, err
}
