package staleview

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

// observe notes the new database's objects, and begins to follow them.
func (c *Case) observe(ctx context.Context) error {
	if err := c.proxy.FetchTrace(ctx); err != nil {
		return err
	}
	observer, stop := Observe(ctx, c.host.Client(), c.record.Namespace)
	observer.Kinds = append(observer.Kinds, c.kind)
	if err := observer.Follow(c.scope(c.record.OldUID).resources()...); err != nil {
		stop()
		return err
	}
	c.observer, c.stopObserving = observer, stop
	c.note(observer.Drain())
	return nil
}

// note records the initial objects that are the new database's, and the changes to those.
func (c *Case) note(events []Event) {
	for _, e := range events {
		state := stateOf(e.Resource, e.Object, c.digestKey)
		switch {
		case e.Initial && c.scope(c.record.OldUID).includes(e.Resource, e.Object):
			c.record.Objects = append(c.record.Objects, state)
		case slices.ContainsFunc(c.record.Objects, func(o check.ObjectState) bool { return o.UID == state.UID }):
			c.record.Changes = append(c.record.Changes, check.ObjectChange{Time: e.Time.UTC(), Gone: e.Deleted, ObjectState: state})
		}
	}
}

func (c *Case) recording() check.StaleCase {
	if c.observer != nil {
		c.note(c.observer.Drain())
	}
	return c.record
}

// Finish leaves a running operator with a fresh view, and saves what was recorded, however far the case came.
func (c *Case) Finish(ctx context.Context) error {
	if c.finished {
		return nil
	}
	c.finished = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shortWait)
	defer cancel()
	err := errors.Join(c.proxy.Finish(ctx), c.finishObserving(ctx))
	if view := c.record.ViewServed(); view.Verdict == evidence.Pass {
		c.recorder.Fault(evidence.Fault{
			Kind: "stale-" + c.record.By, Target: fmt.Sprintf("%s at version %d, %s", c.record.Resource, c.record.HeldVersion, c.record.Name),
			Start: c.record.Trace.Marked(trace.MarkHold).Time, End: c.record.Trace.Marked(trace.MarkRelease).Time, Proofs: []string{view.Observed},
		})
	}
	return errors.Join(err, c.save())
}

func (c *Case) finishObserving(ctx context.Context) error {
	if c.observer == nil {
		return nil
	}
	defer c.stopObserving()
	// Harm that only the last read shows counts too.
	_, missed, err := c.observer.Sync(ctx)
	c.note(append(c.observer.Drain(), missed...))
	c.record.Watched, c.observer = err == nil, nil
	return err
}

func (c *Case) save() error {
	summary, err := json.MarshalIndent(c.record, "", "  ")
	var lines bytes.Buffer
	if err := errors.Join(err, c.record.Trace.Write(&lines)); err != nil {
		return err
	}
	return errors.Join(
		c.host.Save(path.Join(c.record.Name, check.StaleCaseFile), append(summary, '\n')),
		c.host.Save(path.Join(c.record.Name, check.TraceFile), lines.Bytes()))
}

// Observed returns what was seen of the two databases so far.
func (c *Case) Observed() sdk.StaleObservations {
	seen := sdk.StaleObservations{NewUID: c.record.NewUID, HadFinalizer: c.record.HeldDeleting}
	for _, change := range c.recording().Changes {
		if claim := change.String(); change.Resource == "persistentvolumeclaims" && (change.Gone || change.Deleting) && !slices.Contains(seen.DeletedClaims, claim) {
			seen.DeletedClaims = append(seen.DeletedClaims, claim)
		}
	}
	return seen
}

// Served judges whether the view put the operator to the test.
func (c *Case) Served() (string, error) { return outcome(c.recording().ViewServed()) }

// NoWrongfulDelete judges whether any of the new database's objects was deleted.
func (c *Case) NoWrongfulDelete() (string, error) { return outcome(c.recording().NoWrongfulDelete()) }

// NoWrongfulWrite judges whether any of them was scaled down, re-owned or overwritten.
func (c *Case) NoWrongfulWrite() (string, error) { return outcome(c.recording().NoWrongfulWrite()) }

func outcome(f check.Finding) (string, error) {
	switch f.Verdict {
	case evidence.Pass:
		return f.Observed, nil
	case evidence.Fail:
		return "", sdk.Violation("%s", f.Observed)
	}
	return "", errors.New(f.Observed)
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:[^"]*"`)

// stateOf reduces an object to what the checks compare. key keeps the digests from being guessed.
func stateOf(resource string, o *unstructured.Unstructured, key []byte) check.ObjectState {
	digest := func(data []byte) string {
		mac := hmac.New(sha256.New, key)
		mac.Write(data)
		return hex.EncodeToString(mac.Sum(nil)[:8])
	}
	content := maps.Clone(o.Object)
	delete(content, "metadata")
	delete(content, "status")
	state := check.ObjectState{
		Resource: resource, Name: o.GetName(), UID: string(o.GetUID()), Version: o.GetResourceVersion(),
		Deleting: o.GetDeletionTimestamp() != nil, Finalizers: slices.Sorted(slices.Values(o.GetFinalizers())),
		Labels: digest(encode(o.GetLabels())), Content: digest(encode(content)),
		Status: digest(timestamp.ReplaceAll(encode(o.Object["status"]), nil)),
	}
	for _, owner := range o.GetOwnerReferences() {
		state.Owners = append(state.Owners, string(owner.UID))
	}
	slices.Sort(state.Owners)
	if replicas, found, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); found {
		state.Replicas = &replicas
	}
	return state
}

func encode(decodedJSON any) []byte {
	data, _ := json.Marshal(decodedJSON) // What came from JSON goes back into it.
	return data
}

// mostLater bounds the time that an operator's progress reports can add to a hold.
const mostLater = 6

// Deletion has the versions at which a view of a deleted object is worth holding.
type Deletion struct {
	// Begins is the version at which the object got its deletionTimestamp. One without finalizers
	// never does, and then it is the last version at which the object existed.
	Begins uint64
	Marked bool
	// Later are the versions at which it was in a state not seen since then. An operator may do
	// its harm only once an earlier finalizer is gone, or the status has moved on.
	Later []uint64
}

// followDeletion reads the feed of one object until that is gone.
func followDeletion(feed *kube.Feed[*unstructured.Unstructured]) (Deletion, error) {
	var d Deletion
	var seen []check.ObjectState
	var optional []uint64
	for change := range feed.Changes {
		version, err := strconv.ParseUint(change.Object.GetResourceVersion(), 10, 64)
		if err != nil {
			return d, err
		}
		if change.Deleted {
			if !d.Marked {
				d.Begins = version - 1
			}
			d.Later = append(d.Later, optional[:min(len(optional), max(0, mostLater-len(d.Later)))]...)
			slices.Sort(d.Later)
			return d, nil
		}
		if change.Object.GetDeletionTimestamp() == nil {
			continue
		}
		state := stateOf("", change.Object, nil)
		sameFinalizers := func(s check.ObjectState) bool { return slices.Equal(s.Finalizers, state.Finalizers) }
		switch {
		case !d.Marked:
			d.Begins, d.Marked = version, true
		case !slices.ContainsFunc(seen, sameFinalizers):
			d.Later = append(d.Later, version)
		case !slices.ContainsFunc(seen, func(s check.ObjectState) bool {
			return sameFinalizers(s) && s.Content == state.Content && s.Status == state.Status
		}):
			optional = append(optional, version)
		}
		seen = append(seen, state)
	}
	return d, fmt.Errorf("the deletion was not seen: %w", feed.Err())
}
