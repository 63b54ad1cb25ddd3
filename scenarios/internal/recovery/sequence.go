package recovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	sequenceOpening = 4
	sequencePace    = 5 * time.Millisecond
	// leastWrites is how many must be made during the backup for it to have been one under writes.
	leastWrites = 20
)

// sequence is a run of numbered writes, each made once the one before it is acknowledged. See engine.Numbered.
type sequence struct {
	// before is how many were on a majority when the backup was asked for, and total how many were made.
	before, total int
	broken        error
}

func (l *sequence) open(ctx context.Context, data engine.Numbered) error {
	l.before, l.total = sequenceOpening, sequenceOpening
	return data.StartNumbers(ctx, sequenceOpening)
}

// write goes on until done is closed. Some pairs are transactions, which a log holds in another form.
func (l *sequence) write(ctx context.Context, data engine.Numbered, done <-chan struct{}) error {
	return data.WithPairs(ctx, func(write func(first int, transaction bool) error) error {
		for pace := time.Tick(sequencePace); ; l.total += 2 {
			select {
			case <-done:
				return nil
			case <-pace:
			}
			if err := write(l.total, l.total%8 == 0); err != nil {
				return fmt.Errorf("write %d or the next failed: %w", l.total, err)
			}
		}
	})
}

// judgeStamp catches a copy whose two sets end at one moment by luck, but began at another.
func judgeStamp(held []int, stamp int) error {
	if n := len(held) - engine.BallastRecords; stamp > n || stamp < n-2 {
		return sdk.Violation("it holds %d writes, beside the count of them as it stood at %d", n, stamp)
	}
	return nil
}

// prefixIn returns how many writes held has, if it has all the ballast and no write without those before it.
func prefixIn(held []int) (int, error) {
	for i, number := range held {
		if want := i - engine.BallastRecords; number != want {
			return 0, sdk.Violation("it holds write %d but not write %d, which was acknowledged earlier", number, want)
		}
	}
	return len(held) - engine.BallastRecords, nil
}

func (l *sequence) judgePrefix(held []int) (string, error) {
	n, err := prefixIn(held)
	switch {
	case err != nil:
		return "", err
	case n < l.before:
		return "", sdk.Violation("it lacks write %d, which was acknowledged before the backup was asked for", n)
	case l.broken != nil:
		return "", l.broken
	case n > l.total:
		return "", sdk.Violation("it holds %d writes, but only %d were made", n, l.total)
	case l.total-l.before < leastWrites || n == l.before || n == l.total:
		return "", fmt.Errorf("it holds the first %d writes, but those from %d to %d do not show that writes went on around that moment", n, l.before, l.total)
	}
	return fmt.Sprintf("writes %d to %d were made during the backup, and it holds exactly the first %d", l.before, l.total, n), nil
}

// judgeReplayed is for a restore that went on through the archive, which had every write.
func (l *sequence) judgeReplayed(held []int) (string, error) {
	if err := errors.Join(l.judgeWhole(held), l.broken); err != nil {
		return "", err
	} else if l.total-l.before < leastWrites {
		return "", fmt.Errorf("only %d writes were made during the backup", l.total-l.before)
	}
	return fmt.Sprintf("writes %d to %d were made during the backup and archived, and it holds them all", l.before, l.total), nil
}

// judgeWhole is for the source.
func (l *sequence) judgeWhole(held []int) error {
	n, err := prefixIn(held)
	if err == nil && (n < l.total || n > l.total && l.broken == nil) {
		err = sdk.Violation("it holds %d of the numbered writes, and %d were acknowledged", n, l.total)
	}
	return err
}
