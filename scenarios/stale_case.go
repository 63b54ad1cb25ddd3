package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/apiproxy"
	"github.com/assay/assay/internal/check"
	clusters "github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/kube"
	"github.com/assay/assay/internal/staleview"
	"github.com/assay/assay/internal/trace"
)

// stalePatience bounds each wait for the operator or the cluster that the profile does not.
const stalePatience = 2 * time.Minute

// staleCase is one of the scenario's two cases.
type staleCase struct {
	t      *T
	args   Args
	record check.StaleCase
	// err is why the case could not go on.
	err error

	kind     schema.GroupVersionKind
	proxy    *apiproxy.Client
	source   staleview.Source
	view     apiproxy.View
	witness  *staleview.Witness
	creation Operation
	// noData is why the profile gives no way to write data, if it does not.
	noData error
	// holding and stopped say what finish must undo.
	holding, stopped bool
}

func newStaleCase(t *T, f Fixture, name string) *staleCase {
	return &staleCase{
		t:      &T{Fixture: f, Recorder: t.Recorder, Seed: t.Seed},
		args:   Args{Name: "db", Members: 1, DeleteVolumes: true},
		record: check.StaleCase{Name: name, Namespace: f.Namespace()},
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
	c.record.Resource = mapping.Resource.GroupResource().String()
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
		if err := c.t.StartOperator(ctx); err != nil {
			return err
		}
		return c.t.Do(ctx, OpCreate, c.args)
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
	if err := c.source.Pause(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := c.t.Do(ctx, OpDelete, c.args); err != nil {
		return err
	}
	c.record.DeletionSeconds = time.Since(began).Seconds()
	defer time.AfterFunc(stalePatience, cancel).Stop()
	if c.record.HeldVersion, err = deletionBegins(feed); err != nil {
		return err
	}
	if c.view, err = c.source.StopAt(ctx, c.record.HeldVersion); err != nil {
		return err
	}
	return c.awaitCleared(ctx, c.record.OldUID)
}

// deletionBegins returns the version at which an object got its deletionTimestamp. One without
// finalizers never does, and then it is the last version at which the object existed.
func deletionBegins(feed *kube.Feed[*unstructured.Unstructured]) (uint64, error) {
	for change := range feed.Changes {
		if !change.Deleted && change.Object.GetDeletionTimestamp() == nil {
			continue
		}
		version, err := strconv.ParseUint(change.Object.GetResourceVersion(), 10, 64)
		if change.Deleted {
			version--
		}
		return version, err
	}
	return 0, fmt.Errorf("the deletion was not seen: %w", feed.Err())
}

func (c *staleCase) awaitCleared(ctx context.Context, uid string) error {
	if err := c.fetchTrace(ctx); err != nil {
		return err
	}
	return Await(ctx, "the deleted database's objects to go", stalePatience, c.scope(uid).Cleared)
}

func (c *staleCase) scope(oldUID string) staleview.Scope {
	return staleview.Scope{Client: c.t.Client(), Namespace: c.t.Namespace(), Resource: c.record.Resource, Trace: c.record.Trace, OldUID: oldUID}
}

func (c *staleCase) recreate(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.creation, err = c.t.Start(ctx, OpCreate, c.args); err != nil {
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
	began := time.Now()
	if err := c.t.StartOperator(ctx); err != nil {
		return err
	}
	c.stopped = false
	err = Await(ctx, "the operator to have its chance", stalePatience, func(ctx context.Context) error {
		if err := c.fetchTrace(ctx); err != nil {
			return err
		}
		// The trace is in the proxy's time, which need not be this host's.
		return c.recording().HadChance(c.markTime(trace.MarkHold).Add(time.Since(began)))
	})
	return errors.Join(err, c.release(ctx))
}

func (c *staleCase) markTime(mark trace.Mark) time.Time {
	e, _ := c.record.Trace.First(func(e trace.Entry) bool { return e.Mark == mark })
	return e.Time
}

func (c *staleCase) release(ctx context.Context) error {
	// The mark comes first, so that nothing fresh is traced as having been served under the stale view.
	err := errors.Join(c.proxy.Show(ctx, trace.MarkRelease, apiproxy.View{}), c.source.Resume(ctx))
	c.holding = err != nil
	return err
}

func (c *staleCase) fetchTrace(ctx context.Context) error {
	var last uint64
	if n := len(c.record.Trace); n > 0 {
		last = c.record.Trace[n-1].Seq
	}
	more, err := c.proxy.Trace(ctx, last)
	c.record.Trace = append(c.record.Trace, more...)
	return err
}

func (c *staleCase) recording() check.StaleCase {
	if c.witness != nil {
		c.record.Objects, c.record.Changes = c.witness.Objects, c.witness.Changes()
	}
	return c.record
}

// finish leaves a running operator with a fresh view, and saves what was recorded, however far the case came.
func (c *staleCase) finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	var errs []error
	if c.holding {
		errs = append(errs, c.release(ctx))
	}
	if c.stopped {
		errs = append(errs, c.t.StartOperator(ctx))
	}
	if c.proxy != nil {
		errs = append(errs, c.endTrace(ctx))
	}
	if c.witness != nil {
		err := c.witness.Finish(ctx)
		c.record.Watched, errs = err == nil, append(errs, err)
	}
	if c.source != nil {
		errs = append(errs, c.source.Close())
	}
	if err := errors.Join(append(errs, c.save())...); err != nil {
		return fmt.Errorf("%s: %w", c.record.Name, err)
	}
	return nil
}

func (c *staleCase) endTrace(ctx context.Context) error {
	if err := errors.Join(c.proxy.Mark(ctx, trace.MarkEnd), c.fetchTrace(ctx)); err != nil {
		return err
	}
	if before, _, found := c.record.Trace.Cut(trace.MarkEnd); found {
		c.record.Trace = c.record.Trace[:len(before)+1]
	}
	if view := c.record.ViewServed(); view.Verdict == evidence.Pass {
		c.t.Fault(evidence.Fault{
			Kind: "stale-" + c.record.By, Target: fmt.Sprintf("%s at version %d, %s", c.record.Resource, c.record.HeldVersion, c.record.Name),
			Start: c.markTime(trace.MarkHold), End: c.markTime(trace.MarkRelease), Proofs: []string{view.Observed},
		})
	}
	return nil
}

func (c *staleCase) save() error {
	summary, err := json.MarshalIndent(c.recording(), "", "  ")
	var lines bytes.Buffer
	if err := errors.Join(err, c.record.Trace.Write(&lines)); err != nil {
		return err
	}
	return errors.Join(
		c.t.Save(path.Join(c.record.Name, check.StaleCaseFile), append(summary, '\n')),
		c.t.Save(path.Join(c.record.Name, check.TraceFile), lines.Bytes()))
}

// clear leaves the fixture as a case expects to find it.
func (c *staleCase) clear(ctx context.Context) error {
	if err := c.t.Do(ctx, OpDelete, c.args); err != nil {
		return err
	}
	if err := c.awaitCleared(ctx, c.record.NewUID); err != nil {
		return err
	}
	return c.t.StopOperator(ctx)
}
