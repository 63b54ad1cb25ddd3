package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/check"
)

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
	err := w.await(ctx, "a majority write on another member than "+member, func(op check.Operation) bool {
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
