package draft

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/cluster/kubeversion/served"
	"github.com/assay/assay/internal/subject"
)

const (
	// firstQuiet is for an operator of which nothing is known. The later experiments go by the pauses that it made.
	firstQuiet            = 15 * time.Second
	leastQuiet, mostQuiet = 10 * time.Second, 30 * time.Second
	// usualPause is what assay explore allows an operator without being told.
	usualPause = 5 * time.Second
)

// learner finds out by experiments what the draft could only guess.
type learner struct {
	// Draft is a copy, which replaces the draft if all goes well.
	*Draft
	base         *subject.Subject
	watch        Watch
	quiet, pause time.Duration

	// first is the experiment in which the operator first made pods: a create and a delete.
	first Seen
	count count
	// up are the states in which a database had been made or resized, with the members that were asked for.
	up []sized
	// again are the experiments that others have given reason for.
	again []trial
}

// errOtherVersion ends a lab whose version of Kubernetes is not the one that the operator needs.
var errOtherVersion = errors.New("the operator needs another version of Kubernetes")

// Confirm watches the operator in a lab, and rewrites the draft by what it did. base is what Load has
// returned. After an error the draft is as it was.
func (d *Draft) Confirm(ctx context.Context, base *subject.Subject, lab Lab) error {
	l := &learner{Draft: new(*d), base: new(*base), quiet: firstQuiet}
	l.Guesses, l.ToDo, l.Operations = slices.Clone(d.Guesses), slices.Clone(d.ToDo), maps.Clone(d.Operations)
	// On a running lab, others' databases are none of this operator's business.
	l.base.Install.ParallelTrials = true
	if l.base.Unserved(l.Kubernetes) != nil {
		l.chooseVersion()
	}
	learn := func(ctx context.Context, watch Watch) error {
		l.watch = watch
		return l.learn(ctx)
	}
	err := lab(ctx, l.base, learn)
	if errors.Is(err, errOtherVersion) {
		l.options.Kubernetes = l.Kubernetes
		err = lab(ctx, l.base, learn)
	}
	if err != nil {
		return err
	}
	*d = *l.Draft
	return nil
}

// Unconfirmed notes why no lab has confirmed the draft. Its error is a doubt that only a lab could have settled.
func (d *Draft) Unconfirmed(why string) error {
	d.NotConfirmed = why
	return d.doubt
}

// chooseVersion takes the newest that serves all that the operator needs, unless the user has named one.
func (l *learner) chooseVersion() (changed bool) {
	serving := served.Newest(slices.DeleteFunc(l.base.Kinds(), isCustom)...)
	if changed = l.options.Kubernetes == "" && serving != "" && l.base.Unserved(l.Kubernetes) != nil; changed {
		why := l.base.Unserved(l.Kubernetes)
		l.Kubernetes, l.base.Kubernetes = serving, serving
		l.confirm("kubernetes", "this is the newest version that will do: %v", why)
	}
	return changed
}

func (l *learner) learn(ctx context.Context) error {
	if err := l.place(ctx); err != nil {
		return err
	}
	l.quiet = min(max(2*l.first.Pause, leastQuiet), mostQuiet)
	if err := l.learnCountAndVolumes(ctx); err != nil {
		return err
	}
	l.describePods()
	drafted, err := l.learnWorkloads(ctx)
	if err != nil {
		return err
	}
	if err := l.describeOperations(drafted); err != nil {
		return err
	}
	l.describeAccess()
	l.describeLimits()
	if l.pause > usualPause {
		l.LongestPause = (l.pause + 2*time.Second).Round(time.Second).String()
		l.confirm("longestPause", "in the middle of a step, the operator did nothing for %.0f s", l.pause.Seconds())
	}
	return nil
}

func (l *learner) confirm(field, format string, args ...any) {
	l.Confirmed = append(l.Confirmed, Note{field, fmt.Sprintf(format, args...)})
}

// forget drops the guesses and the to-dos that an experiment has settled.
func (l *learner) forget(topic topic) {
	settled := func(n Note) bool { return slices.Contains(l.notesOn[topic], n) }
	l.Guesses, l.ToDo = slices.DeleteFunc(l.Guesses, settled), slices.DeleteFunc(l.ToDo, settled)
}
