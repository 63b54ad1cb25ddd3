package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
)

// listLength is how many writes share a list. Short lists keep reads small and each search for an
// order independent of the length of the history.
const listLength = 16

// write appends the next value and records the outcome.
func (w *Workload) write(ctx context.Context, client int, lists engine.Lists, ack engine.Ack) (op check.Operation, err error) {
	value := w.lastValue.Add(1)
	op = check.Operation{Client: client, Kind: check.OpWrite, Key: value / listLength, Value: value, Start: time.Since(w.started)}
	op.Member, op.Outcome, err = lists.Append(ctx, op.Key, op.Value, ack)
	op.End = time.Since(w.started)
	if err == nil {
		w.lastConfirmedKey.Store(op.Key)
	} else {
		op.Error = err.Error()
	}
	w.record(op)
	return op, err
}

// read fetches the list of the last confirmed write, which is where a stale answer would show.
func (w *Workload) read(ctx context.Context, client int) {
	op := check.Operation{Client: client, Kind: check.OpRead, Key: w.lastConfirmedKey.Load(), Start: time.Since(w.started)}
	member, seen, err := w.lists.Read(ctx, op.Key)
	op.Member, op.End = member, time.Since(w.started)
	if err == nil {
		op.Outcome, op.Seen = check.Confirmed, seen
	} else {
		op.Outcome, op.Error = check.Failed, err.Error()
	}
	w.record(op)
}

// Direct is one more client, which talks to a single member. Its writes join the history.
type Direct struct {
	workload *Workload
	lists    engine.Lists
}

// Direct connects to a member and logs in, which shows that the member is reachable.
func (w *Workload) Direct(ctx context.Context, member string) (*Direct, error) {
	return w.DirectThrough(ctx, w.database, member)
}

// DirectThrough is Direct by another way to the same database, such as from another pod.
func (w *Workload) DirectThrough(ctx context.Context, database engine.Histories, member string) (*Direct, error) {
	lists, err := database.OpenLists(engine.ListOptions{Name: w.name, Host: member})
	if err != nil {
		return nil, err
	}
	d := &Direct{workload: w, lists: lists}
	if err := d.Ping(ctx); err != nil {
		d.Close()
		return nil, fmt.Errorf("reach %s: %w", member, err)
	}
	return d, nil
}

// Ping succeeds if the member answers.
func (d *Direct) Ping(ctx context.Context) error { return d.lists.Ping(ctx) }

// Close drops the connection.
func (d *Direct) Close() { d.lists.Close() }

// WriteWithin sends one write, which may wait that long for replicas before it is refused as engine.Unreplicated.
func (d *Direct) WriteWithin(ctx context.Context, within time.Duration) (check.Operation, error) {
	return d.workload.write(ctx, d.workload.config.Clients, d.lists, engine.Ack{Within: within})
}

// WriteUnreplicated sends one write that waits for no replica. It counts as confirmed though a failover
// can undo it, which is how the checkers are shown to notice a real loss.
func (d *Direct) WriteUnreplicated(ctx context.Context) (check.Operation, error) {
	return d.workload.write(ctx, d.workload.config.Clients, d.lists, engine.Ack{Alone: true})
}
