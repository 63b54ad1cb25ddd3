package recovery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/scenarios/sdk"
)

// report is one thing that the operator said of a backup, and the highest mark that had been handed out by then.
type report struct {
	sdk.Backup
	mark int
}

// history is all that the operator has said of some backups, in order.
type history []report

// names returns the backups in the order in which they appeared.
func (h history) names() (names []string) {
	for _, r := range h {
		if !slices.Contains(names, r.Name) {
			names = append(names, r.Name)
		}
	}
	return names
}

func (h history) without(names []string) history {
	return slices.DeleteFunc(slices.Clone(h), func(r report) bool { return slices.Contains(names, r.Name) })
}

// fate sums up one backup. What was once reported good stays so, since a user may have acted on it.
type fate struct {
	name                  string
	good, failed, removed bool
	state                 string
	// lastMark is the highest mark that a good backup can hold.
	lastMark int
}

func (f fate) ended() bool { return f.good || f.failed || f.removed }
func (f fate) kept() bool  { return f.good && !f.removed }

func (h history) fateOf(name string) fate {
	f := fate{name: name, state: "it does not exist"}
	for _, r := range h {
		if r.Name != name {
			continue
		}
		if r.Good && !f.good {
			f.good, f.lastMark = true, r.mark
		}
		f.failed, f.removed, f.state = r.Failed && !f.good, r.Removed, r.State
	}
	return f
}

// where returns the names of the backups that are picked, oldest first.
func (h history) where(picks func(fate) bool) []string {
	return slices.DeleteFunc(h.names(), func(name string) bool { return !picks(h.fateOf(name)) })
}

func isGood(f fate) bool   { return f.good }
func isFailed(f fate) bool { return f.failed }

// ledger follows every backup resource. A poll would miss one that is deleted as soon as it is good.
type ledger struct {
	mu     sync.Mutex
	seen   history
	marks  int
	broken error
}

func (l *ledger) follow(ctx context.Context, f sdk.Fixture, args sdk.Args) {
	err := f.FollowBackups(ctx, args, l.note)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = fmt.Errorf("following the backups: %w", err)
}

func (l *ledger) note(b sdk.Backup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, report{b, l.marks})
}

func (l *ledger) nextMark() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks++
	return l.marks
}

func (l *ledger) read() (history, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.seen), l.broken
}

// await is sdk.Await on the history. A broken watch ends it at once, and is no stall.
func (l *ledger) await(ctx context.Context, what string, within time.Duration, try func(history) error) (h history, err error) {
	err = sdk.Await(ctx, what, within, func(context.Context) (broken error) {
		if h, broken = l.read(); broken != nil {
			return wait.Final(broken)
		}
		return try(h)
	})
	return h, err
}

// awaitEnd waits until the operator has said of each backup that it is good or that it has failed.
func (l *ledger) awaitEnd(ctx context.Context, names ...string) (history, error) {
	return l.await(ctx, fmt.Sprintf("the backups %v to succeed or fail", names), backupPatience, func(h history) error {
		for _, name := range names {
			if f := h.fateOf(name); !f.ended() {
				return fmt.Errorf("%s: %s", name, f.state)
			}
		}
		return nil
	})
}
