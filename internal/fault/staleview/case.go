package staleview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// longWait bounds each wait for the operator or the cluster that the profile does not.
	longWait = 2 * time.Minute
	// shortWait bounds the harness's waits for itself.
	shortWait = 30 * time.Second
)

// Case implements sdk.StaleView, and records it as a check.StaleCase.
type Case struct {
	host     Host
	recorder *sdk.Recorder
	kind     schema.GroupVersionKind
	proxy    *Proxy
	record   check.StaleCase
	finished bool

	// observer follows the new database from the restart until Finish.
	observer      *Observer
	stopObserving func()
	operator      OperatorObjects
	digestKey     []byte
}

// NewCase starts the stopped operator behind a proxy that can show it a stale view of the databases' kind.
func NewCase(ctx context.Context, host Host, recorder *sdk.Recorder, kind schema.GroupVersionKind, o sdk.StaleOptions) (_ *Case, err error) {
	mapping, err := host.Client().RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	c := &Case{host: host, recorder: recorder, kind: kind, digestKey: []byte(rand.Text()), record: check.StaleCase{
		Name: check.StreamingAllowed, Resource: mapping.Resource.GroupResource().String(), Namespace: host.Namespace(), StandIns: host.StandIns(),
	}}
	if o.RefuseStreaming {
		c.record.Name = check.StreamingRefused
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.save())
		}
	}()
	if c.proxy, err = StartProxy(ctx, host, &c.record.Trace); err != nil {
		return nil, err
	}
	way, err := c.proxy.PrepareRestart(ctx, cluster.LagOptions{Resource: mapping.Resource, RefuseStreaming: o.RefuseStreaming})
	if err != nil {
		return nil, err
	}
	c.record.By = string(way)
	return c, c.proxy.StartOperator(ctx)
}

func (c *Case) scope(oldUID string) scope {
	return scope{host: c.host, kind: c.kind, resource: c.record.Resource, trace: c.record.Trace, oldUID: oldUID, operator: c.operator}
}

// followDatabase follows the one custom resource of the namespace.
func (c *Case) followDatabase(ctx context.Context) (*kube.Feed[*unstructured.Unstructured], error) {
	list, err := emptyList(c.host.Client(), c.record.Resource, c.kind)
	if err != nil {
		return nil, err
	}
	feed, err := kube.FollowEvery[*unstructured.Unstructured](ctx, c.host.Client(), list, client.InNamespace(c.record.Namespace))
	if err == nil && len(feed.Initial) != 1 {
		err = fmt.Errorf("the namespace has %d objects of kind %s, and a stale view needs exactly one", len(feed.Initial), c.kind.Kind)
	}
	return feed, err
}

// FreezeAtDelete deletes the database, and freezes the view at that event.
func (c *Case) FreezeAtDelete(ctx context.Context, args sdk.Args) error {
	if c.finished || c.record.OldUID != "" {
		return errors.New("a stale view can be frozen only once, before Finish")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feed, err := c.followDatabase(ctx)
	if err != nil {
		return err
	}
	c.record.Database, c.record.OldUID = feed.Initial[0].GetName(), string(feed.Initial[0].GetUID())
	claims, err := c.claimsToDelete(ctx, args)
	if err != nil {
		return err
	}
	if err := c.proxy.Pause(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := (&sdk.T{Fixture: c.host}).Do(ctx, sdk.OpDelete, args); err != nil {
		return err
	}
	c.record.DeletionSeconds = time.Since(began).Seconds()
	defer time.AfterFunc(longWait, cancel).Stop()
	deletion, err := followDeletion(feed)
	if err != nil {
		return err
	}
	c.record.HeldVersion, c.record.HeldDeleting, c.record.LaterVersions = deletion.Begins, deletion.Marked, deletion.Later
	if err := c.proxy.Freeze(ctx, deletion.Begins); err != nil {
		return err
	}
	c.record.DeletesVolumes = len(claims) > 0
	return c.awaitGone(ctx, c.record.OldUID, claims...)
}

// claimsToDelete are the UIDs of the claims that the real deletion must take. If it leaves them, the
// policy is not in force, and claims that outlive the stale view would prove nothing.
func (c *Case) claimsToDelete(ctx context.Context, args sdk.Args) (uids []types.UID, err error) {
	var claims corev1.PersistentVolumeClaimList
	if args.DeleteVolumes && c.host.CanDeleteVolumes() {
		err = c.host.Client().List(ctx, &claims, client.InNamespace(c.record.Namespace))
	}
	for _, claim := range claims.Items {
		uids = append(uids, claim.UID)
	}
	return uids, err
}

func (c *Case) awaitGone(ctx context.Context, databaseUID string, claims ...types.UID) error {
	if err := c.proxy.FetchTrace(ctx); err != nil {
		return err
	}
	return sdk.Await(ctx, "the deleted database's objects to go", longWait, func(ctx context.Context) error {
		return c.scope(databaseUID).oldObjectsGone(ctx, claims)
	})
}

// RestartOperator restarts the operator against the frozen view, and returns once it has had its chance to act.
func (c *Case) RestartOperator(ctx context.Context) error {
	if c.finished || c.record.HeldVersion == 0 || c.record.NewUID != "" {
		return errors.New("RestartOperator must be called once, between FreezeAtDelete and Finish")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feed, err := c.followDatabase(ctx)
	if err != nil {
		return err
	}
	if c.record.NewUID = string(feed.Initial[0].GetUID()); c.record.NewUID == c.record.OldUID {
		return errors.New("the delete operation was done, but the old custom resource is still there")
	}
	if c.operator, err = c.scope(c.record.OldUID).operatorObjects(ctx); err != nil {
		return err
	}
	c.record.Locks = c.operator.Locks
	err = c.proxy.Restart(ctx, c.observe, c.holdEachState)
	if unproven := c.proveHeld(ctx); err == nil {
		return unproven
	}
	return err
}

// holdEachState holds the view at each state of the deletion in turn. Released at once, they would
// pass so quickly that luck decided which of them the operator acts on.
func (c *Case) holdEachState(ctx context.Context) error {
	if err := c.proveHeld(ctx); err != nil {
		return err
	}
	for {
		if err := c.awaitTrace(ctx, "the operator to have its chance", check.StaleCase.HadChance); err != nil {
			return err
		}
		version, left := c.recording().NextVersion()
		if !left {
			return c.awaitTrace(ctx, "the operator's deletes to end", check.StaleCase.HarmEnded)
		}
		if err := c.proxy.advance(ctx, version); err != nil {
			return err
		}
	}
}

// proveHeld returns nil if each of the harness's own reads so far was served the old object.
func (c *Case) proveHeld(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longWait)
	defer cancel()
	if err := c.proxy.FetchTrace(ctx); err != nil {
		return err
	}
	_, err := c.record.Probes()
	return err
}

// Release lets the view catch up, and waits until the operator has had its chance to act on that.
func (c *Case) Release(ctx context.Context) error {
	if !c.proxy.holding {
		return errors.New("no stale view is held; call RestartOperator first")
	}
	if err := c.proxy.Release(ctx, apiproxy.View{}); err != nil {
		return fmt.Errorf("release the view: %w", err)
	}
	return c.awaitTrace(ctx, "the operator to catch up", check.StaleCase.Recovered)
}

// awaitTrace waits until the recording satisfies enough, which is told the proxy's time. A trace
// that cannot be fetched ends the wait, and not as a Stall, for which the operator would be blamed.
func (c *Case) awaitTrace(ctx context.Context, what string, enough func(check.StaleCase, time.Time) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	return sdk.Await(ctx, what, longWait, func(ctx context.Context) error {
		// Taken before the fetch, so that a slow fetch does not pass for a quiet operator.
		elapsed := time.Since(c.proxy.heldAt)
		if err := c.proxy.FetchTrace(ctx); err != nil {
			if ctx.Err() == nil {
				abort(errors.New("the trace was lost"))
			}
			return err
		}
		return enough(c.recording(), c.record.Trace.Marked(trace.MarkHold).Time.Add(elapsed))
	})
}

// Reachable returns nil if the proxy still answers.
func (c *Case) Reachable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, shortWait)
	defer cancel()
	_, err := c.proxy.Certificate(ctx)
	return err
}

// Close makes way for another case in the same fixture, once the new database has been deleted.
func (c *Case) Close(ctx context.Context) error {
	return errors.Join(c.Finish(ctx), c.awaitGone(ctx, c.record.NewUID), c.proxy.source.Close())
}
