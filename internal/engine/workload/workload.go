// Package workload runs concurrent clients against a database and records what they saw, for the
// history checkers to judge.
package workload

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
)

// Config says how hard the clients work.
type Config struct {
	// Clients is the number of concurrent clients; 4 by default.
	Clients int
	// Interval is the least time between the operations of one client; 200 ms by default.
	Interval time.Duration
	// Timeout is how long a client waits for one operation; 2 s by default.
	Timeout time.Duration
	// Reconnect gives every operation a new connection, with its own TLS handshake and login.
	// That is costly, so use it with one or two clients.
	Reconnect bool
	// Promise goes into the history.
	Promise evidence.Promise
}

// Workload is a set of running clients and their record. It is safe for concurrent use.
type Workload struct {
	config   Config
	database engine.Histories
	lists    engine.Lists
	name     string
	started  time.Time

	stop    context.CancelFunc
	clients sync.WaitGroup

	lastValue        atomic.Int64
	lastConfirmedKey atomic.Int64
	connections      atomic.Int64

	mu         sync.Mutex
	operations []check.Operation
	// recorded is closed and replaced whenever operations grows.
	recorded chan struct{}
}

// Start sets the clients to work on new lists, until Stop, Close or the end of ctx.
func Start(ctx context.Context, database engine.Histories, config Config) (*Workload, error) {
	config.Clients = cmp.Or(config.Clients, 4)
	config.Interval = cmp.Or(config.Interval, 200*time.Millisecond)
	config.Timeout = cmp.Or(config.Timeout, 2*time.Second)
	w := &Workload{config: config, database: database, name: "history_" + rand.Text()[:8], started: time.Now(), recorded: make(chan struct{})}
	var err error
	if w.lists, err = database.OpenLists(engine.ListOptions{Name: w.name, Reconnect: config.Reconnect, Connected: func() { w.connections.Add(1) }}); err != nil {
		return nil, fmt.Errorf("connect the workload: %w", err)
	}
	ctx, w.stop = context.WithCancel(ctx)
	for id := range config.Clients {
		w.clients.Go(func() { w.work(ctx, id) })
	}
	return w, nil
}

// work alternates writes and reads. Neighbouring clients start on opposite feet and tick together,
// so that reads race with writes.
func (w *Workload) work(ctx context.Context, id int) {
	ticker := time.NewTicker(w.config.Interval)
	defer ticker.Stop()
	for turn := id; ctx.Err() == nil; turn++ {
		// Stopping lets the operation finish, so that it does not end as ambiguous for no reason.
		opCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.config.Timeout)
		if turn%2 == 0 {
			_, _ = w.write(opCtx, id, w.lists, engine.Ack{}) // The error is in the record.
		} else {
			w.read(opCtx, id)
		}
		cancel()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (w *Workload) record(op check.Operation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.operations = append(w.operations, op)
	close(w.recorded)
	w.recorded = make(chan struct{})
}

// Stop ends the clients and waits for their last operations.
func (w *Workload) Stop() {
	w.stop()
	w.clients.Wait()
}

// Close stops the clients and drops their connections. The history stays available.
func (w *Workload) Close() {
	w.Stop()
	w.lists.Close()
}

// Connections returns how many connections the clients have opened and logged in on.
func (w *Workload) Connections() int { return int(w.connections.Load()) }

// History returns the operations that have ended so far, with the given faults on the same clock.
func (w *Workload) History(faults ...evidence.Fault) check.History {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := check.History{Started: w.started, Operations: slices.Clone(w.operations), Promise: w.config.Promise}
	for _, f := range faults {
		h.Faults = append(h.Faults, check.FaultWindow{
			Kind: f.Kind, Target: f.Target, Start: f.Start.Sub(w.started), End: f.End.Sub(w.started),
		})
	}
	return h
}

// Finish stops the clients, reads the final state of the members and returns the whole history.
func (w *Workload) Finish(ctx context.Context, members []string, faults ...evidence.Fault) check.History {
	w.Stop()
	h := w.History(faults...)
	h.Final = w.ReadMembers(ctx, members)
	return h
}

// AwaitConfirmed waits until enough writes and reads that start from now on are confirmed to count
// as traffic before or after a fault.
func (w *Workload) AwaitConfirmed(ctx context.Context) error {
	confirmed := map[check.OperationKind]int{}
	return w.await(ctx, "confirmed writes and reads", func(op check.Operation) bool {
		if op.Outcome == check.Confirmed {
			confirmed[op.Kind]++
		}
		return min(confirmed[check.OpWrite], confirmed[check.OpRead]) >= check.MinConfirmed
	})
}

// AwaitAttempts waits until enough operations that start from now on have ended, with any outcome,
// to count as traffic during a fault.
func (w *Workload) AwaitAttempts(ctx context.Context) error {
	ended := 0
	return w.await(ctx, "operations to end", func(check.Operation) bool {
		ended++
		return ended >= check.MinAttempted
	})
}

// AwaitWriteElsewhere waits for a write that starts from now on and is confirmed by another member
// than the one given, and returns that member.
func (w *Workload) AwaitWriteElsewhere(ctx context.Context, member string) (string, error) {
	var other string
	err := w.await(ctx, "a confirmed write on another member than "+member, func(op check.Operation) bool {
		if op.Kind == check.OpWrite && op.Outcome == check.Confirmed && op.Member != member {
			other = op.Member
		}
		return other != ""
	})
	return other, err
}

// await shows each operation that starts from now on to done, as it ends, until done returns true.
func (w *Workload) await(ctx context.Context, what string, done func(check.Operation) bool) error {
	from := time.Since(w.started)
	last := "no operation had ended"
	for next := 0; ; {
		w.mu.Lock()
		ops, recorded := w.operations[next:], w.recorded
		w.mu.Unlock()
		next += len(ops)
		for _, op := range ops {
			if op.Start < from {
				continue
			}
			if done(op) {
				return nil
			}
			last = describe(op)
		}
		select {
		case <-recorded:
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w; %s", what, context.Cause(ctx), last)
		}
	}
}

func describe(op check.Operation) string {
	if op.Outcome == check.Confirmed {
		return fmt.Sprintf("the last %s was confirmed by %s", op.Kind, op.Member)
	}
	return fmt.Sprintf("the last %s ended as %s: %s", op.Kind, op.Outcome, op.Error)
}
