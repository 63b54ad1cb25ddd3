// Package pressure watches the host and the cluster during a run, so that their troubles are never
// taken for the subject's, nor a pass earned in spite of them.
package pressure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/run/preflight"
)

const (
	interval = 500 * time.Millisecond
	// intrusionInterval is longer, since each look lists the cluster's roles.
	intrusionInterval = 5 * time.Second
	// slowProbe is the time in which a healthy host wakes the watcher and a healthy apiserver answers it.
	slowProbe = 5 * time.Second
	// memoryFloor is near where the kernel starts to kill processes, which would look like crashes.
	memoryFloor = 256 << 20
	// lostAfter is how long the apiserver may fail every probe before the run is given up.
	lostAfter = 45 * time.Second
)

// Trouble is what stopped a run, and when it was noticed.
type Trouble struct {
	error
	At time.Time
}

// Options say what to watch.
type Options struct {
	Conn *kube.Conn
	// Scratch must keep Floor bytes free.
	Scratch string
	Floor   int64
	// Shared is set for a cluster that others use too, and that the host's memory says nothing about.
	Shared Shared
	// OwnCPU, where it can be known, returns the processor seconds of the harness and its cluster.
	OwnCPU func(context.Context) (float64, error)
	// Stop is called once, with the first trouble.
	Stop func(error)
}

// Shared tells a run's part of a cluster from the rest.
type Shared interface {
	Owns(namespace string) bool
	// Intrusion returns what someone else has done to the run, or else why that cannot be told.
	Intrusion(ctx context.Context) (found, err error)
}

// Watcher remembers the first trouble, and the last moment at which the host or the cluster was sick.
type Watcher struct {
	Options

	mu      sync.Mutex
	trouble error
	sickAt  time.Time
	sick    error
}

// Watch starts a watcher that lasts as long as ctx.
func Watch(ctx context.Context, o Options) (*Watcher, error) {
	w := &Watcher{Options: o}
	nodes, err := kube.FollowNoting[*corev1.Node](ctx, o.Conn, &corev1.NodeList{}, func(err error) {
		w.markSick(fmt.Errorf("the watch on the nodes had a gap: %w", err))
	})
	if err != nil {
		return nil, err
	}
	lost := func(what string, err error) {
		if ctx.Err() == nil {
			w.Report(fmt.Errorf("the watch on %s ended: %w", what, err))
		}
	}
	go func() {
		workers := map[string]bool{}
		lost("nodes", nodes.Each(func(c kube.Change[*corev1.Node]) { w.Report(w.nodeTrouble(c, workers)) }))
	}()
	// An Event stays for an hour, so a new list has those that a gap hid.
	for _, reason := range []string{"Evicted", "Preempted"} {
		events, err := kube.Follow[*corev1.Event](ctx, o.Conn, &corev1.EventList{}, client.MatchingFields{"reason": reason})
		if err != nil {
			return nil, err
		}
		events.Initial = nil // from before the run
		go func() {
			lost("evictions", events.Each(func(c kube.Change[*corev1.Event]) { w.Report(w.eviction(c)) }))
		}()
	}
	go every(ctx, interval/2, w.lookAtHost)
	go w.probe(ctx)
	if w.OwnCPU != nil {
		go w.watchCrowding(ctx)
	}
	if w.Shared != nil {
		go every(ctx, intrusionInterval, w.lookForIntrusion)
	}
	return w, nil
}

// eviction heeds, on a shared cluster, only the run's own pods.
func (w *Watcher) eviction(c kube.Change[*corev1.Event]) error {
	pod := c.Object.InvolvedObject
	if c.Deleted || w.Shared != nil && !w.Shared.Owns(pod.Namespace) {
		return nil
	}
	return fmt.Errorf("pod %s/%s was %s: %s", pod.Namespace, pod.Name, strings.ToLower(c.Object.Reason), c.Object.Message)
}

// nodeTrouble heeds, on a shared cluster, only the nodes that have taken pods at some time in the run,
// which it keeps in workers. One that stops doing so may be being drained.
func (w *Watcher) nodeTrouble(c kube.Change[*corev1.Node], workers map[string]bool) error {
	n, takesPods := c.Object, preflight.TakesPods(c.Object)
	workers[n.Name] = workers[n.Name] || takesPods
	switch trouble := errors.Join(preflight.NodeTrouble(n), preflight.NodePlatform(n)); {
	case w.Shared != nil && !workers[n.Name]:
		return nil
	case c.Deleted:
		return fmt.Errorf("node %s was removed", n.Name)
	case trouble == nil && w.Shared != nil && !takesPods:
		return fmt.Errorf("node %s was cordoned or tainted", n.Name)
	default:
		return trouble
	}
}

// every calls look after each period, until ctx ends.
func every(ctx context.Context, period time.Duration, look func(context.Context)) {
	for tick := time.Tick(period); ; {
		select {
		case <-tick:
			look(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) lookForIntrusion(ctx context.Context) {
	if w.Shared == nil {
		return
	}
	found, err := w.Shared.Intrusion(ctx)
	w.Report(found)
	if err != nil && ctx.Err() == nil {
		w.markSick(fmt.Errorf("the look for other operators failed: %w", err))
	}
}

// Report stops the run for a trouble, unless that is nil.
func (w *Watcher) Report(trouble error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if trouble != nil && w.trouble == nil {
		w.trouble = Trouble{trouble, time.Now()}
		w.Stop(trouble)
	}
}

func (w *Watcher) lookAtHost(context.Context) { w.Report(errors.Join(w.lowDisk(), w.lowMemory())) }

func (w *Watcher) lowDisk() error {
	free, err := preflight.FreeSpace(w.Scratch)
	if err == nil && free < w.Floor {
		err = fmt.Errorf("low disk: %s has %s free, under the floor of %s", w.Scratch, bytesize.Size(free), bytesize.Size(w.Floor))
	}
	return err
}

func (w *Watcher) lowMemory() error {
	if w.Shared != nil {
		return nil
	}
	free, err := preflight.FreeMemory()
	if err == nil && free < memoryFloor {
		err = fmt.Errorf("low memory: the host has %s available", bytesize.Size(free))
	}
	return err
}

// probe times each round from the end of the last, so that a starved or suspended host shows too.
func (w *Watcher) probe(ctx context.Context) {
	answered := time.Now()
	for last := answered; ; last = time.Now() {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		err := w.ask(ctx)
		switch took := time.Since(last) - interval; {
		case ctx.Err() != nil:
			return
		case err == nil && took > slowProbe:
			answered = time.Now()
			w.markSick(fmt.Errorf("a probe of the host and the apiserver took %s", took.Round(time.Second)))
		case err == nil:
			answered = time.Now()
		case time.Since(answered) > lostAfter:
			w.Report(err)
		default:
			w.markSick(err)
		}
	}
}

func (w *Watcher) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*slowProbe)
	defer cancel()
	if err := kube.Ready(ctx, w.Conn.Clientset.Discovery().RESTClient()); err != nil {
		return fmt.Errorf("the apiserver was not ready: %w", err)
	}
	return nil
}

// markSick does nothing for nil.
func (w *Watcher) markSick(why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if why != nil {
		w.sickAt, w.sick = time.Now(), why
	}
}

// Disturbed returns the first trouble. It looks afresh, since a full disk or another operator breaks a
// database sooner than the next round would notice.
func (w *Watcher) Disturbed(ctx context.Context) error {
	w.lookAtHost(ctx)
	w.lookForIntrusion(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.trouble
}

// Healthy returns nil when there was no trouble, and neither the host nor the cluster was sick from since until now.
func (w *Watcher) Healthy(ctx context.Context, since time.Time) error {
	if err := w.Disturbed(ctx); err != nil {
		return err
	}
	if err := w.ask(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sickAt.After(since) {
		return fmt.Errorf("at %s %w", w.sickAt.UTC().Format(time.TimeOnly), w.sick)
	}
	return nil
}
