package check

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
)

// ViewServed judges whether the case put the operator to the test. It never fails: a view that did
// not reach the operator says nothing against it.
func (c StaleCase) ViewServed() Finding {
	if err := c.Trace.Complete(); err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	_, rest, held := c.Trace.Cut(trace.MarkHold)
	_, released := rest.First(func(e trace.Entry) bool { return e.Mark == trace.MarkRelease })
	if !held || !released {
		return finding(evidence.Inconclusive, "the trace does not show a view being held and released")
	}
	if !c.controlled() {
		return finding(evidence.Inconclusive, "no control: the trace does not show the operator reading the new %s and creating its objects", c.Database)
	}
	proven, probe, err := c.provenHeld()
	if err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	read, proof, err := c.exposure()
	if err == nil {
		err = cmp.Or(proven.HadChance(probe.Time), proven.heldThroughout(probe))
	}
	if err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	return finding(evidence.Pass, "%s; the harness's own lists found the old UID at both ends of the hold%s", proof, c.tellChance(read, probe.Time))
}

// controlled reports whether the operator built the new database through the proxy.
func (c StaleCase) controlled() bool {
	before, _, _ := c.Trace.Cut(trace.MarkHold)
	read, ok := before.First(c.serves(c.NewUID))
	_, created := before.First(func(e trace.Entry) bool {
		return e.Seq > read.Seq && e.Wrote() && (e.Verb == trace.Create || e.Verb == trace.Patch) &&
			e.Resource != c.Resource && len(c.targets(e)) > 0
	})
	return ok && created
}

func (c StaleCase) serves(uid string) func(trace.Entry) bool {
	return func(e trace.Entry) bool {
		_, ok := e.Object(uid)
		return ok && e.Verb.Reads() && e.Resource == c.Resource
	}
}

func (c StaleCase) staleRead() (trace.Entry, bool) {
	return c.whileHeld().First(func(e trace.Entry) bool { return !isProbe(e) && c.serves(c.OldUID)(e) })
}

// catchUp is the entry that gave the operator's cache the new database. After a stale read it must
// follow the release, since a live read while the view is held leaves the cache as it is.
func (c StaleCase) catchUp() (trace.Entry, bool) {
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	fresh := func(e trace.Entry) bool { return c.serves(c.NewUID)(e) && !isProbe(e) }
	read, exposed := c.staleRead()
	if !exposed {
		return rest.First(fresh)
	}
	_, released, _ := rest.Cut(trace.MarkRelease)
	if e, ok := released.First(func(e trace.Entry) bool { return fresh(e) && (e.Verb != trace.Get || read.Verb == trace.Get) }); ok {
		return e, true
	}
	// An informer that listed again, and watches from there, has no events coming.
	lastWatch := map[string]uint64{}
	for _, e := range rest {
		if e.Verb == trace.Watch && c.readsDatabase(e) {
			lastWatch[e.ResourceVersion] = max(lastWatch[e.ResourceVersion], e.Seq)
		}
	}
	return rest.First(func(list trace.Entry) bool {
		return list.Seq >= read.Seq && list.Verb == trace.List && list.Version != "" && fresh(list) && lastWatch[list.Version] > list.Seq
	})
}

// readsDatabase reports whether an entry belongs to a read that covers the custom resource.
func (c StaleCase) readsDatabase(e trace.Entry) bool {
	return e.Verb.Reads() && e.Resource == c.Resource &&
		(e.Namespace == "" || e.Namespace == c.Namespace) && (e.Name == "" || e.Name == c.Database)
}

func (c StaleCase) streamTimedOut(e trace.Entry) bool {
	return c.readsDatabase(e) && e.Streaming && e.Event == trace.EventError && e.Code == http.StatusGatewayTimeout
}

// acceptsThePast reports whether a request lets the apiserver start from an old state. A watch from a
// given version only continues what an earlier read began.
func acceptsThePast(e trace.Entry) bool {
	if e.Verb == trace.Watch {
		return e.ResourceVersion == "0" || e.ResourceVersion == "" && !e.Streaming
	}
	return e.ResourceVersion != "" && e.ResourceVersionMatch != "Exact"
}

// exposure finds the entry that shows that the stale object reached the operator, or why it did not.
func (c StaleCase) exposure() (trace.Entry, string, error) {
	if read, ok := c.staleRead(); ok {
		if old, _ := read.Object(c.OldUID); c.HeldDeleting && !old.Deleting {
			return read, "", fmt.Errorf("the view stopped too early: entry %d served the old %s without its deletionTimestamp", read.Seq, c.Database)
		}
		return read, fmt.Sprintf("at %s %s", Clock(read.Time), c.tellRead(read)), nil
	}
	held := c.held()
	if e, ok := held.First(func(e trace.Entry) bool { return c.readsDatabase(e) && e.Succeeded() && acceptsThePast(e) }); ok {
		return e, "", fmt.Errorf("the operator would have taken the past in entry %d (%s at resourceVersion %q), but was not served it", e.Seq, e.Verb, e.ResourceVersion)
	}
	e, streamed := held.First(func(e trace.Entry) bool { return c.readsDatabase(e) && e.Streaming && e.Succeeded() })
	if streamed && c.Name == StreamingRefused {
		return e, "", fmt.Errorf("the streaming list in entry %d should have been refused", e.Seq)
	}
	if e, ok := held.First(c.streamTimedOut); ok {
		return e, fmt.Sprintf("not exposed: its streaming list of %s waited for the held cache and timed out at %s", c.Resource, Clock(e.Time)), nil
	}
	if e, ok := held.First(c.serves(c.NewUID)); ok {
		return e, fmt.Sprintf("not exposed: it made only consistent reads of %s, and at %s was served the new UID %s", c.Resource, Clock(e.Time), c.NewUID), nil
	}
	return trace.Entry{}, "", fmt.Errorf("the operator was served no %s while the view was held", c.Resource)
}

// ProbeSelector tells the harness's own lists in a trace from the operator's. It matches every object.
const ProbeSelector = "!assay.internal/harness-probe"

func isProbe(e trace.Entry) bool { return e.LabelSelector == ProbeSelector }

// whileHeld is the part of the trace between the hold and the release.
func (c StaleCase) whileHeld() trace.Trace {
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	held, _, _ := rest.Cut(trace.MarkRelease)
	return held
}

// held is what the operator did while the view was stale.
func (c StaleCase) held() trace.Trace { return slices.DeleteFunc(slices.Clone(c.whileHeld()), isProbe) }

// Probes returns the harness's own reads of the held view, or an error if one missed the old object.
func (c StaleCase) Probes() (trace.Trace, error) {
	var probes trace.Trace
	for _, e := range c.whileHeld() {
		if !isProbe(e) {
			continue
		}
		if !c.serves(c.OldUID)(e) {
			return nil, fmt.Errorf("the view was not held: the harness's own list in entry %d was not served the old %s", e.Seq, c.Database)
		}
		probes = append(probes, e)
	}
	return probes, nil
}

// provenHeld returns the case up to the harness's last read of the held view, and that read. What
// the operator did not do after it proves nothing.
func (c StaleCase) provenHeld() (StaleCase, trace.Entry, error) {
	probes, err := c.Probes()
	if err != nil {
		return c, trace.Entry{}, err
	}
	if len(probes) < 2 {
		return c, trace.Entry{}, errors.New("the harness did not read the held view both after the hold and before the release")
	}
	last := probes[len(probes)-1]
	c.Trace = c.Trace[:slices.IndexFunc(c.Trace, func(e trace.Entry) bool { return e.Seq == last.Seq })+1]
	return c, last, nil
}

// advances are the marks at which the held view moved on.
func (c StaleCase) advances() trace.Trace {
	return slices.DeleteFunc(c.held(), func(e trace.Entry) bool { return e.Mark != trace.MarkAdvance })
}

// NextVersion returns the version at which the view has yet to be held, if there is one. None is needed
// for an operator that was not served the old object, or that has done its harm.
func (c StaleCase) NextVersion() (uint64, bool) {
	done := len(c.advances())
	if _, exposed := c.staleRead(); !exposed || c.deletedWhileHeld() || done >= len(c.LaterVersions) {
		return 0, false
	}
	return c.LaterVersions[done], true
}

func (c StaleCase) deletedWhileHeld() bool {
	_, deleted := c.held().First(func(e trace.Entry) bool { return removes(e) && len(c.targets(e)) > 0 })
	return deleted
}

// heldThroughout returns nil if the view went through the later versions, up to the one that probe read.
func (c StaleCase) heldThroughout(probe trace.Entry) error {
	if version, left := c.NextVersion(); left {
		return fmt.Errorf("the view was never held at version %d of the old %s", version, c.Database)
	}
	done := min(len(c.advances()), len(c.LaterVersions))
	if old, _ := probe.Object(c.OldUID); done > 0 && old.Version != strconv.FormatUint(c.LaterVersions[done-1], 10) {
		return fmt.Errorf("the view did not move to version %d: the harness's own list was served version %s", c.LaterVersions[done-1], old.Version)
	}
	return nil
}
