package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// How long an operator that does no harm is watched before it is believed.
const (
	// quietWhileHeld ends its reaction to the stale view. It outlasts the 3 s for which a consistent
	// list waits on a held cache, since a request is traced only when it is answered.
	quietWhileHeld = 5 * time.Second
	// quietAfterCatchingUp ends its reaction to the events that were held back.
	quietAfterCatchingUp = 2 * time.Second
	// quietAfterHarm ends a series of wrongful deletes.
	quietAfterHarm = 2 * time.Second
	// quietWithoutActing shows that it is not going to react.
	quietWithoutActing = 10 * time.Second
	// longestActing is enough for an operator that never falls quiet.
	longestActing = 15 * time.Second
)

// onLock reports whether a request is for one of the objects that leader elections use.
func (c StaleCase) onLock(e trace.Entry) bool {
	return e.OnLock(c.Namespace) || slices.Contains(c.Locks, e.Resource+"/"+e.Name)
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
	own, elects := before.First(c.takesLock)
	lock, leads := held.First(c.takesLock)
	// An operator may fill its cache before it stands for election, and may read other leases or ConfigMaps first.
	_, stands := held.First(func(e trace.Entry) bool { return e.Resource == own.Resource && e.Name == own.Name })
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
	r := c.reactionTo(proof, held)
	// A finalizer may pause between its steps, so it gets as long as the real deletion took.
	deletion := time.Duration(c.DeletionSeconds * float64(time.Second))
	// After a wrongful delete, more waiting cannot change the verdict.
	quiet := quietWhileHeld
	if c.deletedWhileHeld() {
		quiet = 0
	}
	if advances := c.advances(); len(advances) > 0 {
		return c.reactionTo(advances[len(advances)-1], held).over(now, 0, quiet)
	}
	return r.over(now, deletion, quiet)
}

// HarmEnded returns nil unless the operator may be in the middle of deleting things. To wait for that
// changes no verdict, but a request is traced only when it is answered, and the report should name them all.
func (c StaleCase) HarmEnded(now time.Time) error {
	first, harmed := c.held().First(func(e trace.Entry) bool { return removes(e) && len(c.targets(e)) > 0 })
	if harmed && now.Sub(c.reactionTo(first, c.held()).last) < quietAfterHarm && now.Sub(first.Time) < quietWithoutActing {
		return errors.New("the operator may still be deleting")
	}
	return nil
}

// tellChance says for how long after proof the operator was watched, and what bounds that.
func (c StaleCase) tellChance(proof trace.Entry, until time.Time) string {
	if c.streamTimedOut(proof) {
		return ""
	}
	var later string
	if n := len(c.advances()); n > 0 {
		later = fmt.Sprintf("; the view was also held at later states of the deletion (%d)", n)
	}
	return later + fmt.Sprintf("; it then had %.0f s to act (one that keeps acting or polling gets %.0f s more than the real deletion's %.0f s), and later harm is not seen",
		until.Sub(proof.Time).Seconds(), longestActing.Seconds(), c.DeletionSeconds)
}

// Recovered returns nil if, by the proxy's time now, the operator has come to see the new database
// and has had its chance to act on that. The old one's DELETED event can do harm too.
func (c StaleCase) Recovered(now time.Time) error {
	start, ok := c.catchUp()
	if !ok {
		return errors.New("the restarted operator has not been served the new database")
	}
	if release := c.Trace.Marked(trace.MarkRelease); release.Seq > start.Seq {
		start = release
	}
	return c.reactionTo(start, c.Trace).over(now, 0, quietAfterCatchingUp)
}

// reaction is when an operator became able to act, first did, and last asked for anything.
type reaction struct{ start, acted, last time.Time }

func (c StaleCase) reactionTo(start trace.Entry, entries trace.Trace) reaction {
	r := reaction{start: start.Time, last: start.Time}
	for _, e := range entries {
		if e.Seq <= start.Seq || e.Event != "" || e.Mark != "" || c.onLock(e) {
			continue
		}
		// An operator that shares the namespace announces its election there.
		if r.acted.IsZero() && e.Namespace == c.Namespace && !strings.HasPrefix(e.Resource, "events") && (e.Verb == trace.Get || e.Verb.Writes()) {
			r.acted = e.Time
		}
		// A repeated read counts too: a finalizer may poll for a while, and then do harm.
		r.last = e.Time
	}
	return r
}

// over returns nil once the reaction has lasted for least, and has ended in quiet or gone on too long.
func (r reaction) over(now time.Time, least, quiet time.Duration) error {
	if r.acted.IsZero() {
		if now.Sub(r.last) < max(least, quietWithoutActing) && now.Sub(r.start) < least+quietWithoutActing+longestActing {
			return errors.New("the operator has not had time to act")
		}
		return nil
	}
	if spare := now.Sub(r.acted) - least; spare < 0 || now.Sub(r.last) < quiet && spare < longestActing {
		return errors.New("the operator has not had time to finish acting")
	}
	return nil
}
