//go:build e2e

package attach_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

var oneMember = scenarios.Args{Name: "db", Members: 1}

func createDatabase(ctx context.Context, st *scenarios.T) (*scenarios.Database, error) {
	op, err := st.Start(ctx, scenarios.OpCreate, oneMember)
	if err == nil {
		err = op.Wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	return st.Database(ctx, oneMember)
}

// neighbour is someone else's database, with an operator that has cluster-wide rights and is confined to it.
type neighbour struct {
	*scenarios.T
	db *scenarios.Database
}

func newNeighbour(t *testing.T, c cluster) neighbour {
	builtin, err := subject.Load("")
	require.NoError(t, err)
	opened, over, sealed := make(chan *scenarios.T), make(chan struct{}), make(chan struct{})
	options := run.Options{
		Subject: builtin, BinDir: binDir, Lab: c.lab, Out: t.TempDir(), Scratch: t.TempDir(), Parallel: 1, Timeout: time.Hour, Progress: t.Output(),
		Scenarios: []scenarios.Scenario{{Name: "neighbour", Timeout: time.Hour, Run: func(_ context.Context, st *scenarios.T) error {
			opened <- st
			<-over
			return nil
		}}},
	}
	var result *run.Result
	var failed error
	go func() {
		defer close(sealed)
		result, failed = run.Run(context.WithoutCancel(t.Context()), options)
	}()
	t.Cleanup(func() {
		close(over)
		<-sealed
		require.NoError(t, failed)
		for _, ran := range result.Scenarios {
			assert.Empty(t, ran.Problems)
			for _, check := range ran.Checks {
				assert.Equal(t, evidence.Pass, check.Verdict, "%s: %s", check.ID, check.Observed)
			}
		}
	})
	var n neighbour
	select {
	case n.T = <-opened:
	case <-sealed:
		require.FailNow(t, "the fixture did not open", failed)
	}
	n.db, err = createDatabase(t.Context(), n.T)
	require.NoError(t, err)
	n.with(t, func(orders *mongo.Collection) {
		for i := range 50 {
			_, err := orders.InsertOne(t.Context(), bson.M{"_id": i, "item": fmt.Sprint("item ", i)})
			require.NoError(t, err)
		}
	})
	return n
}

func (n neighbour) with(t *testing.T, use func(*mongo.Collection)) {
	c, err := mongo.Connect(n.db.Options(n.db.Application))
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Disconnect(t.Context())) }()
	use(c.Database(n.db.Name).Collection("orders"))
}

// state gives the UID and version of each of its objects and of its CRDs, and its data.
func (n neighbour) state(t *testing.T, c cluster) map[string]string {
	state := map[string]string{}
	note := func(kind string, opts ...client.ListOption) {
		found := c.list(t, kind, opts...)
		require.NotEmpty(t, found, kind)
		for _, o := range found {
			state[kind+" "+o.Namespace+"/"+o.Name] = string(o.UID) + " " + o.ResourceVersion
		}
	}
	for _, kind := range []string{databases, "StatefulSet.v1.apps", "Pod.v1.", "PersistentVolumeClaim.v1.", "Secret.v1.", "Service.v1."} {
		note(kind, client.InNamespace(n.Namespace()))
	}
	for _, kind := range []string{"Deployment.v1.apps", "Pod.v1.", "ServiceAccount.v1."} {
		note(kind, client.InNamespace(n.Companion()))
	}
	for _, kind := range clusterWide[2:4] {
		note(kind, client.MatchingFields{"metadata.name": n.role()})
	}
	for _, name := range []string{"mongodbs", "mongodbbackups", "dnsrecords"} {
		note(crds, client.MatchingFields{"metadata.name": name + ".db.assay.internal"})
	}
	n.with(t, func(orders *mongo.Collection) {
		cursor, err := orders.Find(t.Context(), bson.M{})
		require.NoError(t, err)
		var documents []bson.Raw
		require.NoError(t, cursor.All(t.Context(), &documents))
		require.Len(t, documents, 50)
		state["data"] = fmt.Sprint(documents)
	})
	return state
}

// role names its operator's ClusterRole and the binding.
func (n neighbour) role() string { return n.Namespace() + "-assay-operator" }
