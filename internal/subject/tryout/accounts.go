package tryout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/fixture/database"
)

func (t *tryout) accounts(ctx context.Context, db *found, members []*member) {
	primary := members[max(slices.IndexFunc(members, func(m *member) bool { return m.hello.Primary }), 0)]
	if roles, ok := t.logIn(ctx, db, primary, fieldApplication, db.Application); !ok {
		t.skip("the application's account is wrong", fieldName)
	} else {
		err := withClient(ctx, db.options(primary, db.Application), func(c *mongo.Client) error {
			_, err := c.Database(db.Name).Collection("tried").InsertOne(ctx, bson.D{})
			return err
		})
		t.judge(ctx, fieldName, "the application writes to "+db.Name, err, func() string { return roles })
	}
	if roles, ok := t.logIn(ctx, db, primary, fieldAdmin, db.Admin); ok {
		err := withClient(ctx, db.options(primary, db.Admin), func(c *mongo.Client) error {
			return cmp.Or(command(ctx, c, "replSetGetStatus").Err(), command(ctx, c, "replSetGetConfig").Err())
		})
		t.judge(ctx, fieldAdmin, "", err, func() string { return roles + "; root would do" })
	}
}

// logIn says which roles the account has.
func (t *tryout) logIn(ctx context.Context, db *found, m *member, field string, account options.Credential) (roles string, ok bool) {
	var status struct {
		AuthInfo struct {
			Roles []struct{ Role, DB string } `bson:"authenticatedUserRoles"`
		} `bson:"authInfo"`
	}
	began, err := time.Now(), db.fault(field)
	if err == nil {
		if err = db.patiently(ctx, "the account", func() error {
			return withClient(ctx, db.options(m, account), func(c *mongo.Client) error { return command(ctx, c, "connectionStatus").Decode(&status) })
		}); err != nil {
			err = errors.New(database.ServerSide(ctx, m.Pod+": "+lastError(err), began, t.Sandbox))
		}
	}
	var names []string
	for _, r := range status.AuthInfo.Roles {
		names = append(names, r.Role+" on "+r.DB)
	}
	roles = fmt.Sprintf("%s has %s", account.Username, cmp.Or(strings.Join(names, ", "), "no role"))
	return roles, t.judge(ctx, field, roles, err, func() string { return t.hintSecrets(ctx) })
}
