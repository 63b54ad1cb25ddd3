package staleapiserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	clusters "github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/scenarios/sdk"
)

// stalePatience bounds each wait for the operator or the cluster that the profile does not.
const stalePatience = 2 * time.Minute

// staleCase is one of the scenario's two cases.
type staleCase struct {
	t      *sdk.T
	args   sdk.Args
	record check.StaleCase
	// err is why the case could not go on.
	err error
	// failed are the checks that were recorded as soon as they failed.
	failed map[string]bool
	// made are the checks of which the case has recorded its part.
	made []string

	kind     schema.GroupVersionKind
	proxy    *apiproxy.Client
	probe    staleview.Probe
	source   staleview.Source
	view     apiproxy.View
	witness  *staleview.Witness
	creation sdk.Operation
	// belongings are the operator's own objects among the database's.
	belongings staleview.Belongings
	// noData is why the profile gives no way to write data, if it does not.
	noData error
	// holding and stopped say what finish must undo.
	holding, stopped bool
	// heldAt is when the hold began, by this host's clock.
	heldAt time.Time
	// running says that the new database came through.
	running bool
}

func newStaleCase(t *sdk.T, f sdk.Fixture, name string) *staleCase {
	return &staleCase{
		t:      &sdk.T{Fixture: f, Recorder: t.Recorder, Seed: t.Seed, Declared: t.Declared},
		args:   sdk.Args{Name: "db", Members: 1, DeleteVolumes: true},
		record: check.StaleCase{Name: name, Namespace: f.Namespace()},
		failed: map[string]bool{},
	}
}

func (c *staleCase) create(ctx context.Context) (err error) {
	host, ok := c.t.Fixture.(staleview.Host)
	if !ok {
		return errors.New("this fixture cannot stage a stale view")
	}
	if c.kind, err = host.DatabaseKind(); err != nil {
		return err
	}
	mapping, err := c.t.Client().RESTMapper().RESTMapping(c.kind.GroupKind(), c.kind.Version)
	if err != nil {
		return err
	}
	c.record.Resource, c.record.StandIns = mapping.Resource.GroupResource().String(), c.t.StandIns()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		source, way, err := host.OpenStale(ctx, clusters.LagOptions{Resource: mapping.Resource, RefuseStreaming: c.record.Name == check.StreamingRefused})
		c.source, c.record.By = source, string(way)
		return err
	})
	group.Go(func() (err error) {
		if c.proxy, err = host.StartAPIProxy(ctx); err != nil {
			return err
		}
		if c.probe, err = host.OpenProbe(ctx, mapping.Resource); err != nil {
			return err
		}
		if err := c.t.StartOperator(ctx); err != nil {
			return err
		}
		return c.t.Do(ctx, sdk.OpCreate, c.args)
	})
	return group.Wait()
}

// follow follows the one custom resource of the namespace.
func (c *staleCase) follow(ctx context.Context) (*kube.Feed[*unstructured.Unstructured], error) {
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(c.kind.GroupVersion().WithKind(c.kind.Kind + "List"))
	feed, err := kube.Follow[*unstructured.Unstructured](ctx, c.t.Client(), list, client.InNamespace(c.t.Namespace()))
	if err == nil && len(feed.Initial) != 1 {
		err = fmt.Errorf("the create operation left %d objects of kind %s, not one", len(feed.Initial), c.kind.Kind)
	}
	return feed, err
}

func (c *staleCase) delete(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feed, err := c.follow(ctx)
	if err != nil {
		return err
	}
	c.record.Database, c.record.OldUID = feed.Initial[0].GetName(), string(feed.Initial[0].GetUID())
	doomed, err := c.doomedClaims(ctx)
	if err != nil {
		return err
	}
	if err := c.source.Pause(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := c.t.Do(ctx, sdk.OpDelete, c.args); err != nil {
		return err
	}
	c.record.DeletionSeconds = time.Since(began).Seconds()
	defer time.AfterFunc(stalePatience, cancel).Stop()
	deletion, err := staleview.FollowDeletion(feed)
	if err != nil {
		return err
	}
	c.record.HeldVersion, c.record.HeldDeleting, c.record.LaterVersions = deletion.Begins, deletion.Marked, deletion.Later
	if c.view, err = c.source.StopAt(ctx, c.record.HeldVersion); err != nil {
		return err
	}
	c.record.DeletesVolumes = len(doomed) > 0
	return c.awaitCleared(ctx, c.record.OldUID, doomed...)
}

// doomedClaims are the UIDs of the claims that the real deletion must take. If it leaves them, the
// policy is not in force, and claims that outlive the stale view would prove nothing.
func (c *staleCase) doomedClaims(ctx context.Context) (uids []types.UID, err error) {
	var claims corev1.PersistentVolumeClaimList
	if c.t.CanDeleteVolumes() {
		err = c.t.Client().List(ctx, &claims, client.InNamespace(c.t.Namespace()))
	}
	for _, claim := range claims.Items {
		uids = append(uids, claim.UID)
	}
	return uids, err
}

func (c *staleCase) awaitCleared(ctx context.Context, uid string, doomed ...types.UID) error {
	if err := c.fetchTrace(ctx); err != nil {
		return err
	}
	return sdk.Await(ctx, "the deleted database's objects to go", stalePatience, func(ctx context.Context) error {
		return c.scope(uid).Cleared(ctx, doomed)
	})
}

func (c *staleCase) scope(oldUID string) staleview.Scope {
	return staleview.Scope{
		Client: c.t.Client(), Namespace: c.t.Namespace(), Resource: c.record.Resource, Trace: c.record.Trace, OldUID: oldUID,
		Kind: c.kind, Operator: c.belongings,
	}
}

func (c *staleCase) recreate(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The old spec, written onto the new database, is then a scale-down. An operator that is exposed
	// at all is exposed in this case, so the other is spared the two members.
	if c.record.Name == check.StreamingRefused {
		c.args.Members = 3
	}
	if c.creation, err = c.t.Start(ctx, sdk.OpCreate, c.args); err != nil {
		return err
	}
	if err := c.creation.Wait(ctx); err != nil {
		return err
	}
	feed, err := c.follow(ctx)
	if err != nil {
		return err
	}
	if c.record.NewUID = string(feed.Initial[0].GetUID()); c.record.NewUID == c.record.OldUID {
		return errors.New("the delete operation was done, but the old custom resource is still there")
	}
	if err = c.writeData(ctx); errors.Is(err, errors.ErrUnsupported) {
		c.noData, err = err, nil
	}
	return err
}

// restart holds the stale view until the operator has had its chance, and then releases it.
func (c *staleCase) restart(ctx context.Context) (err error) {
	if c.belongings, err = c.scope(c.record.OldUID).Belongings(ctx); err != nil {
		return err
	}
	c.record.Locks = c.belongings.Locks
	c.stopped = true
	if err := c.t.StopOperator(ctx); err != nil {
		return err
	}
	if err := c.fetchTrace(ctx); err != nil {
		return err
	}
	// The witness outlives ctx, so that an interrupted run still has its last word.
	if c.witness, err = c.scope(c.record.OldUID).Watch(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	c.holding = true
	if err := c.proxy.Show(ctx, trace.MarkHold, c.view); err != nil {
		return err
	}
	c.heldAt = time.Now()
	if err := c.proveHeld(ctx); err != nil {
		return err
	}
	if err := c.t.StartOperator(ctx); err != nil {
		return err
	}
	c.stopped = false
	return errors.Join(c.giveChances(ctx), c.proveHeld(ctx), c.release(ctx))
}

// giveChances holds the view at each state of the deletion in turn. Released at once, they would
// pass so quickly that luck decided which of them the operator acts on.
func (c *staleCase) giveChances(ctx context.Context) error {
	for {
		if err := c.awaitTrace(ctx, "the operator to have its chance", check.StaleCase.HadChance); err != nil {
			return err
		}
		version, left := c.recording().NextVersion()
		if !left {
			return nil
		}
		// The mark comes before either source moves, so that the operator's reaction follows it in the trace.
		if c.view.Version != 0 {
			c.view.Version = version
		}
		if err := c.proxy.Show(ctx, trace.MarkAdvance, c.view); err != nil {
			return err
		}
		if _, err := c.source.StopAt(ctx, version); err != nil {
			return err
		}
	}
}

// proveHeld has the harness read the view itself, since the operator's reads may never show it.
func (c *staleCase) proveHeld(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stalePatience)
	defer cancel()
	if err := c.probe(ctx); err != nil {
		return fmt.Errorf("read the held view: %w", err)
	}
	if err := c.fetchTrace(ctx); err != nil {
		return err
	}
	_, err := c.record.Probes()
	return err
}

func (c *staleCase) release(ctx context.Context) error {
	// The mark comes first, so that nothing fresh is traced as having been served under the stale view.
	err := errors.Join(c.proxy.Show(ctx, trace.MarkRelease, apiproxy.View{}), c.source.Resume(ctx))
	c.holding = err != nil
	return err
}

// clear leaves the fixture as a case expects to find it.
func (c *staleCase) clear(ctx context.Context) error {
	if c.err != nil || !c.running {
		return fmt.Errorf("the second case did not run, since %s left no working database to delete", c.record.Name)
	}
	if err := c.awaitCleared(ctx, c.record.NewUID); err != nil {
		return err
	}
	return c.t.StopOperator(ctx)
}
