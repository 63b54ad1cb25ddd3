//go:build e2e

package operator_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/sdk"
)

func TestARetainedClaimThatTheOplogHasLeftBehindStallsGrowth(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	three, one := scenarios.Args{Name: "db", Members: 3}, scenarios.Args{Name: "db", Members: 1}
	require.NoError(t, s.Do(ctx, scenarios.OpCreate, three))
	require.NoError(t, s.Do(ctx, scenarios.OpScale, one))
	s.wrapOplog(s.database(one))

	s.patch(`{"members":3}`)
	for _, pod := range []string{"db-1", "db-2"} {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.meta("data-" + pod)}
		stalled := s.await("db", stalledFor("MemberTooStale", claim.Name))
		assert.Equal(t, stalled.Status.Members, stalled.Status.ReadyMembers, "a member that cannot catch up was added")
		require.NoError(t, s.Client().Get(ctx, client.ObjectKeyFromObject(claim), claim))
		require.Nil(t, claim.DeletionTimestamp, "retained data was deleted")
		if pod == "db-2" {
			t.Log("a member that is already in the set, as an earlier release left it, is reported too")
			s.addLastMember(three)
			s.await("db", func(db *v1alpha1.MongoDB) bool {
				return db.Status.Members == 3 && stalledFor("MemberTooStale", claim.Name)(db)
			})
		}

		t.Log("do as the message says")
		require.NoError(t, s.Client().Delete(ctx, claim))
		s.replacePod(three, pod)
	}
	_, err := s.database(three).AwaitHealthy(ctx)
	require.NoError(t, err)
}

// addLastMember changes the replica set's configuration behind the operator's back.
func (s stage) addLastMember(args scenarios.Args) {
	ctx := s.t.Context()
	db, err := s.Database(ctx, args)
	require.NoError(s.t, err)
	require.NoError(s.t, mongoclient.WithClient(ctx, db.Options(db.Admin), func(c *mongo.Client) error {
		// MongoDB takes no change while it is still giving the last new member its vote.
		return sdk.Await(ctx, "the change to be taken", patience, func(ctx context.Context) error {
			var got struct {
				Config struct {
					Version int64  `bson:"version"`
					Members bson.A `bson:"members"`
					Other   bson.M `bson:",inline"`
				} `bson:"config"`
			}
			if err := c.Database("admin").RunCommand(ctx, mongoclient.Command("replSetGetConfig")).Decode(&got); err != nil {
				return err
			}
			got.Config.Version++
			got.Config.Members = append(got.Config.Members, bson.M{"_id": 100, "host": db.Members[args.Members-1].Host})
			return c.Database("admin").RunCommand(ctx, bson.D{{Key: "replSetReconfig", Value: got.Config}}).Err()
		})
	}))
}

// wrapOplog writes until the oplog has lost all that it holds now.
func (s stage) wrapOplog(db *scenarios.Database) {
	ctx := s.t.Context()
	require.NoError(s.t, mongoclient.WithClient(ctx, db.Options(db.Admin), func(c *mongo.Client) error {
		filler, oplog := c.Database(db.Name).Collection("filler"), c.Database("local").Collection("oplog.rs")
		var start, oldest struct {
			Time bson.Timestamp `bson:"operationTime"`
			TS   bson.Timestamp `bson:"ts"`
		}
		require.NoError(s.t, c.Database("admin").RunCommand(ctx, mongoclient.Command("ping")).Decode(&start))
		return sdk.Await(ctx, "the oplog to wrap", patience, func(ctx context.Context) error {
			for range 4 {
				if _, err := filler.InsertOne(ctx, bson.D{{Key: "zeros", Value: make([]byte, 8<<20)}}); err != nil {
					return err
				}
			}
			// MongoDB keeps the oplog back to its last checkpoint.
			if err := errors.Join(filler.Drop(ctx), c.Database("admin").RunCommand(ctx, mongoclient.Command("fsync")).Err(),
				oplog.FindOne(ctx, bson.D{}).Decode(&oldest)); err != nil || oldest.TS.After(start.Time) {
				return err
			}
			return errors.New("it still has its old entries")
		})
	}))
}

func TestAMemberRejoinsAlthoughTheKeyfileWasChanged(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	args := scenarios.Args{Name: "db", Members: 3}
	require.NoError(t, s.Do(ctx, scenarios.OpCreate, args))
	swap := func(key []byte) (old []byte) {
		secret := &corev1.Secret{ObjectMeta: s.meta("db-keyfile")}
		require.NoError(t, s.Client().Get(ctx, client.ObjectKeyFromObject(secret), secret))
		old, secret.Data["keyfile"] = secret.Data["keyfile"], key
		require.NoError(t, s.Client().Update(ctx, secret))
		return old
	}

	old := swap([]byte("AnotherKeyThatNoRunningMemberHas"))
	_, err := s.replacePod(args, "db-2").AwaitHealthyWithin(ctx, patience/2)
	require.NoError(t, err)
	s.await("db", stalledFor("KeyfileChanged", "db-keyfile"))
	swap(old)
	s.await("db", ready)
}

// stalledFor accepts a database that is stalled for this reason, over the named object.
func stalledFor(reason, object string) func(*v1alpha1.MongoDB) bool {
	return func(db *v1alpha1.MongoDB) bool {
		c := meta.FindStatusCondition(db.Status.Conditions, v1alpha1.ConditionStalled)
		return c != nil && c.Reason == reason && strings.Contains(c.Message, object)
	}
}

// replacePod deletes a member's pod, and waits until another runs.
func (s stage) replacePod(args scenarios.Args, pod string) (db *scenarios.Database) {
	s.t.Helper()
	ctx := s.t.Context()
	var fault scenarios.Fault
	require.NoError(s.t, sdk.Await(ctx, "the pod to run", patience, func(context.Context) (err error) {
		if db, err = s.Database(ctx, args); err == nil {
			fault, err = s.Faults(ctx).DeletePod(ctx, db, db.Members[slices.Index(sdk.PodNames(db.Members), pod)])
		}
		return err
	}))
	require.NoError(s.t, fault.Heal(ctx))
	return db
}
