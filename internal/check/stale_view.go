package check

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/trace"
)

// How long a view must be held before an operator that did no harm is believed.
const (
	// quietAfterActing is the silence that ends an operator's reaction.
	quietAfterActing = 3 * time.Second
	// quietWithoutActing is the silence that shows that it is not going to react.
	quietWithoutActing = 10 * time.Second
	// longestActing is enough for an operator that never falls silent.
	longestActing = 15 * time.Second
)

// ViewServed judges whether the case put the operator to the test. It never fails: a view that did
// not reach the operator says nothing against it.
func (c StaleCase) ViewServed() Finding {
	if err := c.Trace.Complete(); err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	_, rest, held := c.Trace.Cut(trace.MarkHold)
	release, released := rest.First(func(e trace.Entry) bool { return e.Mark == trace.MarkRelease })
	if !held || !released {
		return finding(evidence.Inconclusive, "the trace does not show a view being held and released")
	}
	if !c.controlled() {
		return finding(evidence.Inconclusive, "no control: the trace does not show the operator reading the new %s and creating its objects", c.Database)
	}
	_, proof, err := c.exposure()
	if err == nil {
		err = c.HadChance(release.Time)
	}
	if err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	return Finding{evidence.Pass, proof}
}

// held is the part of the trace in which the view was stale.
func (c StaleCase) held() trace.Trace {
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	held, _, _ := rest.Cut(trace.MarkRelease)
	return held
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

func (c StaleCase) staleRead() (trace.Entry, bool) { return c.held().First(c.serves(c.OldUID)) }

// catchUp is the entry that gave the operator's cache the new database, after any stale read.
func (c StaleCase) catchUp() (trace.Entry, bool) {
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	read, exposed := c.staleRead()
	return rest.First(func(e trace.Entry) bool {
		return c.serves(c.NewUID)(e) && (!exposed || e.Seq > read.Seq && (e.Verb != trace.Get || read.Verb == trace.Get))
	})
}

// CaughtUp reports whether the restarted operator has come to see the new database.
func (c StaleCase) CaughtUp() bool {
	_, ok := c.catchUp()
	return ok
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
		return read, fmt.Sprintf("at %s %s", clock(read.Time), c.tellRead(read)), nil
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
		return e, fmt.Sprintf("not exposed: its streaming list of %s waited for the held cache and timed out at %s", c.Resource, clock(e.Time)), nil
	}
	if e, ok := held.First(c.serves(c.NewUID)); ok {
		return e, fmt.Sprintf("not exposed: it made only consistent reads of %s, and at %s was served the new UID %s", c.Resource, clock(e.Time), c.NewUID), nil
	}
	return trace.Entry{}, "", fmt.Errorf("the operator was served no %s while the view was held", c.Resource)
}

// onLock reports whether a request is for one of the objects that leader elections use.
func (c StaleCase) onLock(e trace.Entry) bool {
	return e.Resource == "leases.coordination.k8s.io" ||
		(e.Resource == "configmaps" || e.Resource == "endpoints") && e.Namespace != "" && e.Namespace != c.Namespace
}

func (c StaleCase) takesLock(e trace.Entry) bool {
	return c.onLock(e) && e.Wrote() && e.Verb != trace.Delete
}

// HadChance returns nil if, by the proxy's time now, the operator has had its lease and its chance
// to act on the held view. Otherwise it says what is missing.
func (c StaleCase) HadChance(now time.Time) error {
	proof, _, err := c.exposure()
	if err != nil {
		return err
	}
	before, _, _ := c.Trace.Cut(trace.MarkHold)
	held := c.held()
	_, elects := before.First(c.takesLock)
	lock, leads := held.First(c.takesLock)
	// An operator may fill its cache before it stands for election.
	_, stands := held.First(c.onLock)
	waiting := c.streamTimedOut(proof)
	if elects && !leads && (stands || !waiting) {
		return errors.New("the restarted operator has not taken its lease")
	}
	if waiting {
		// Only a second timeout shows that it does not fall back to a plain list.
		if _, again := held.First(func(e trace.Entry) bool { return e.Seq > proof.Seq && c.streamTimedOut(e) }); !again {
			return errors.New("the operator has not tried again since its streaming list timed out")
		}
		return nil
	}
	if lock.Seq > proof.Seq {
		proof = lock
	}
	return c.settled(proof, now)
}

// settled returns nil once the operator, able to act since the entry start, has done what it will.
func (c StaleCase) settled(start trace.Entry, now time.Time) error {
	var acted time.Time
	last := start.Time
	for _, e := range c.held() {
		if e.Seq <= start.Seq || e.Event != "" || e.Mark != "" || c.onLock(e) {
			continue
		}
		last = e.Time
		if acted.IsZero() && e.Namespace == c.Namespace && (e.Verb == trace.Get || e.Verb.Writes()) {
			acted = e.Time
		}
	}
	if acted.IsZero() {
		if now.Sub(last) < quietWithoutActing && now.Sub(start.Time) < quietWithoutActing+longestActing {
			return errors.New("the operator has not had time to act")
		}
		return nil
	}
	// A finalizer may pause between its steps, so it gets as long as the real deletion took.
	spare := now.Sub(acted) - time.Duration(c.DeletionSeconds*float64(time.Second))
	// After a wrongful delete, more waiting cannot change the verdict.
	_, harmed := c.held().First(func(e trace.Entry) bool { return removes(e) && len(c.targets(e)) > 0 })
	if spare < 0 || !harmed && now.Sub(last) < quietAfterActing && spare < longestActing {
		return errors.New("the operator has not had time to finish acting")
	}
	return nil
}
