package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
)

// MomentKind says what part a Moment has in an episode.
type MomentKind string

// The kinds of moment.
const (
	MomentView   MomentKind = "view"
	MomentRead   MomentKind = "stale read"
	MomentDelete MomentKind = "delete"
	MomentWrite  MomentKind = "write"
)

// Moment is one step from a stale view to harm.
type Moment struct {
	Kind MomentKind
	Time time.Time
	// Line is its line in the trace, or 0 for what only the harness's own watch saw.
	Line uint64
	Text string
}

// Episode tells a failed case in order: the hold, the stale read, and what the operator then did to the
// new database. It is empty for a case that did not fail.
func (c StaleCase) Episode() []Moment {
	overwrote := c.NoWrongfulWrite().Verdict == evidence.Fail
	if !overwrote && c.NoWrongfulDelete().Verdict != evidence.Fail {
		return nil
	}
	var moments []Moment
	add := func(kind MomentKind, e trace.Entry, format string, args ...any) {
		moments = append(moments, Moment{kind, e.Time, e.Seq, fmt.Sprintf(format, args...)})
	}
	hold, deleted := c.Trace.Marked(trace.MarkHold), map[string]bool{}
	read, exposed := c.staleRead()
	belief := c.belief()
	for _, e := range c.Trace {
		switch {
		case e.Seq < hold.Seq:
		case e.Mark == trace.MarkHold:
			add(MomentView, e, "the view of %s is held at version %d, and the operator restarts; the real %s has UID %s", c.Resource, c.HeldVersion, c.Database, c.NewUID)
		case e.Mark == trace.MarkAdvance:
			add(MomentView, e, "the view moves on to the next state of the old %s", c.Database)
		case e.Mark == trace.MarkRelease:
			add(MomentView, e, "the view is released")
		case exposed && e.Seq == read.Seq:
			add(MomentRead, e, "%s", c.tellRead(e))
		case removes(e):
			for _, o := range c.targets(e) {
				if !deleted[o.UID] {
					deleted[o.UID] = true
					add(MomentDelete, e, "the operator deleted %s, %s", o, tellPreconditions(e))
				}
			}
		case overwrote && e.Wrote() && belief.misled(e):
			for _, o := range c.targets(e) {
				add(MomentWrite, e, "the operator's %s reached %s", e.Verb, o)
			}
		}
	}
	for _, change := range c.Changes {
		if (change.Gone || change.Deleting) && !deleted[change.UID] && c.owns(change.UID) {
			deleted[change.UID] = true
			add(MomentDelete, trace.Entry{Time: change.Time}, "the harness saw the deletion of %s", change.ObjectState)
		}
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	return moments
}
