// Package wait makes a wait explain itself: it says at intervals what it is waiting for, ends when
// waiting cannot help, and names the cause. What it needs for that comes with the context.
package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	lookInterval = time.Second
	lineInterval = 15 * time.Second
)

var errCertainCause = errors.New("waiting cannot help")

// Watcher is what waits know of their surroundings. Each function is told when the wait began, and may be nil.
type Watcher struct {
	// Say shows a line to the user.
	Say func(line string)
	// Cause returns what most likely keeps the wait from ending, or nil.
	Cause func(since time.Time) *Cause
	// Remark returns what else may help to understand it, or nothing. It is left out if the cause has its quote.
	Remark func(since time.Time) string
}

type key struct{}

// With gives a watcher to the waits under ctx.
func With(ctx context.Context, w Watcher) context.Context { return context.WithValue(ctx, key{}, w) }

// Wait is one wait in progress.
type Wait struct {
	// Since is when it began.
	Since time.Time

	watcher Watcher
	what    string
	cancel  context.CancelCauseFunc

	mu      sync.Mutex
	last    string
	certain *Cause
}

// Begin starts a wait, which the caller must End. The context ends early once a cause is certain.
func Begin(ctx context.Context, what string) (context.Context, *Wait) {
	w := &Wait{Since: time.Now(), what: what}
	ctx, w.cancel = context.WithCancelCause(ctx)
	var watched bool
	if w.watcher, watched = ctx.Value(key{}).(Watcher); watched {
		go w.watch(ctx)
	}
	return ctx, w
}

// End stops the watching.
func (w *Wait) End() { w.cancel(nil) }

// Saw notes the present state of what is being waited for.
func (w *Wait) Saw(state string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = state
}

// EndedEarly says whether the wait was ended for a certain cause.
func (w *Wait) EndedEarly() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.certain != nil
}

// Explain adds the cause and the remark, if there are any, to the error with which the wait ends.
func (w *Wait) Explain(err error) error {
	cause := w.cause()
	if w.watcher.Remark != nil && (cause == nil || !cause.Certain) {
		remark := w.watcher.Remark(w.Since)
		if _, quote, _ := strings.Cut(remark, ": "); remark != "" && (cause == nil || quote == "" || !strings.HasSuffix(cause.Text, quote)) {
			err = fmt.Errorf("%w; %s", err, remark)
		}
	}
	return Because(cause, err)
}

func (w *Wait) cause() *Cause {
	w.mu.Lock()
	certain := w.certain
	w.mu.Unlock()
	if certain != nil || w.watcher.Cause == nil {
		return certain
	}
	return w.watcher.Cause(w.Since)
}

func (w *Wait) watch(ctx context.Context) {
	tick := time.Tick(lookInterval)
	for lines := time.Duration(1); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if cause := w.cause(); cause != nil && cause.Certain {
			w.mu.Lock()
			w.certain = cause
			w.mu.Unlock()
			w.cancel(errCertainCause)
			return
		}
		if waited := time.Since(w.Since); waited >= lines*lineInterval && w.watcher.Say != nil {
			lines = waited/lineInterval + 1
			w.say(ctx, waited)
		}
	}
}

func (w *Wait) say(ctx context.Context, waited time.Duration) {
	w.mu.Lock()
	last := cmp.Or(w.last, "nothing yet")
	w.mu.Unlock()
	line := w.Explain(fmt.Errorf("still waiting, after %s, for %s; last saw: %s", waited.Round(time.Second), w.what, last))
	if ctx.Err() == nil {
		w.watcher.Say(line.Error())
	}
}

// Blame says whose fault a cause is.
type Blame int

// A cause that is Undecided leaves the verdict to the health of the cluster and the host. Cluster includes
// what the harness runs in it.
const (
	Undecided Blame = iota
	Operator
	Cluster
)

// Cause is why something that is waited for does not come.
type Cause struct {
	Text  string
	Blame Blame
	// Certain says that waiting cannot mend it.
	Certain bool
}

func (c *Cause) lead() string {
	switch {
	case c.Text == "":
		return ""
	case c.Certain:
		return c.Text + "; "
	}
	return "likely cause: " + c.Text + "; "
}

type explained struct {
	cause *Cause
	err   error
}

func (e explained) Error() string {
	return e.cause.lead() + strings.ReplaceAll(e.err.Error(), e.cause.lead(), "")
}

func (e explained) Unwrap() error { return e.err }

// Because puts a cause, which may be nil, before an error.
func Because(cause *Cause, err error) error {
	if cause == nil {
		return err
	}
	return explained{cause, err}
}

// CauseOf returns the cause that an error carries, or nil.
func CauseOf(err error) *Cause {
	e, _ := errors.AsType[explained](err)
	return e.cause
}

// Text is an error's text with its cause first and only once, however the error was wrapped and joined.
func Text(err error) string { return Because(CauseOf(err), err).Error() }
