// Package watch makes the experiments of a draft: it asks an operator for one thing after another, and notes what it makes.
package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/cause"
	"github.com/assay/assay/internal/subject/draft"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	poll = 500 * time.Millisecond
	// startPatience is how long an operator gets to read its resources for the first time.
	startPatience = 90 * time.Second
	// stuck is how long a pod may take to start or end while nothing else changes, and longestStep is for an operator that never rests.
	stuck, longestStep = 45 * time.Second, 3 * time.Minute
)

// On returns the way to make experiments in a run. say is told each one's title.
func On(run *fixture.Run, say func(string)) draft.Watch {
	return func(ctx context.Context, e draft.Experiment) (draft.Seen, error) {
		say(e.Title)
		own, w := *run, &watcher{Experiment: e}
		own.Subject = e.Subject
		err := own.UseOnce(ctx, "init", w.run)
		return w.seen, err
	}
}

type watcher struct {
	draft.Experiment
	f        *fixture.Fixture
	proxy    *staleview.Proxy
	trace    trace.Trace
	resource string
	objects  *objects
	seen     draft.Seen
}

func (w *watcher) run(ctx context.Context, f *fixture.Fixture) error {
	w.f, w.seen.Namespace, w.seen.Home = f, f.Namespace(), f.Sandbox.Home
	kind, err := f.Sandbox.DatabaseKind()
	if err != nil {
		return err
	}
	mapping, err := f.Client().RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	observer, stop := staleview.Observe(ctx, f.Client(), f.Namespace())
	defer stop()
	observer.Kinds = []schema.GroupVersionKind{kind}
	w.resource, w.objects = mapping.Resource.GroupResource().String(), newObjects(observer)
	if w.proxy, err = staleview.StartProxy(ctx, f, &w.trace); err != nil {
		return err
	}
	if err := errors.Join(observer.Follow(w.resource), w.fetch(ctx), w.proxy.StartOperator(ctx)); err != nil {
		return err
	}
	defer w.noteLacks()
	if err := w.awaitOperator(ctx); err != nil {
		return err
	}
	for n := range w.Steps {
		if w.seen.Stopped != "" || n > 0 && w.Enough != nil && w.Enough(w.seen.States) {
			break
		}
		if err := w.take(ctx, n+1); err != nil {
			return err
		}
	}
	return nil
}

// fetch also follows each resource that the operator has written since.
func (w *watcher) fetch(ctx context.Context) error {
	known := len(w.trace)
	err := w.proxy.FetchTrace(ctx)
	for _, e := range w.trace[known:] {
		if e.Resource == w.resource && (e.Verb == trace.List || e.Verb == trace.Watch) && e.Succeeded() && !slices.Contains(w.seen.Watched, e.Namespace) {
			w.seen.Watched = append(w.seen.Watched, e.Namespace)
		}
	}
	return errors.Join(err, w.objects.Follow(staleview.Lasting(w.trace[known:], w.f.Namespace())...))
}

// until looks again and again. It ends early, with Stopped set, when the operator cannot run.
func (w *watcher) until(ctx context.Context, over func(waited time.Duration) bool) error {
	for began := time.Now(); ; {
		if err := w.fetch(ctx); err != nil {
			return err
		}
		if found := w.f.Operator().Cause(began); found != nil && found.Certain {
			w.stop(found.Text)
			return nil
		}
		if over(time.Since(began)) {
			return nil
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *watcher) stop(why string) { w.seen.Stopped = w.f.Sandbox.Monitor.Secrets.RedactString(why) }

func (w *watcher) awaitOperator(ctx context.Context) error {
	began, sees := time.Now(), func() bool {
		return slices.Contains(w.seen.Watched, "") || slices.Contains(w.seen.Watched, w.f.Namespace())
	}
	// One that watches several namespaces begins with them all at about the same time.
	var first time.Time
	err := w.until(ctx, func(waited time.Duration) bool {
		if len(w.seen.Watched) == 0 {
			first = time.Now()
		}
		return sees() || time.Since(first) > 3*time.Second || waited > startPatience
	})
	switch {
	case w.seen.Stopped != "" || sees():
	case len(w.seen.Watched) > 0:
		w.stop("it watches another namespace than the database's")
	default:
		w.stop(fmt.Sprintf("it did not read its %s within %s; %s", w.resource, startPatience, w.f.Operator().RepeatedError(began)))
	}
	return err
}

func (w *watcher) take(ctx context.Context, n int) error {
	step := w.Steps[n-1]
	args := sdk.Args{Name: draft.DatabaseName, Members: workload.Workload{Steps: w.Steps}.Members(n), DeleteVolumes: !w.KeepVolumes, Params: step.Params}
	if _, err := w.f.Start(ctx, step.Operation, args); err != nil {
		w.stop("the request was refused: " + err.Error())
		return context.Cause(ctx)
	}
	began := time.Now()
	w.objects.moved = began
	err := w.until(ctx, func(waited time.Duration) bool {
		w.seen.Pause = max(w.seen.Pause, w.objects.update())
		still := time.Since(w.objects.moved)
		return still > w.Quiet && !w.objects.underWay() || still > stuck || waited > longestStep
	})
	if err == nil && w.seen.Stopped == "" {
		// Errors while things were still changing, such as conflicts, are usual.
		w.seen.States = append(w.seen.States, draft.State{Objects: w.objects.list(), Complaint: w.f.Operator().RepeatedError(w.objects.moved)})
	}
	return err
}

func (w *watcher) noteLacks() {
	// An operator that only looks whether a kind is there does so once.
	for kind, times := range cause.MissingKinds(w.f.Operator().Log()) {
		if (times > 1 || len(w.seen.States) == 0) && !slices.Contains(w.Subject.DefinedKinds(), kind.Kind) {
			w.seen.Missing = append(w.seen.Missing, kind)
		}
	}
	for _, e := range w.trace {
		if request := string(e.Verb) + " " + e.Resource; e.Code == http.StatusForbidden && e.Resource != "" && !slices.Contains(w.seen.Forbidden, request) {
			w.seen.Forbidden = append(w.seen.Forbidden, request)
		}
	}
}
