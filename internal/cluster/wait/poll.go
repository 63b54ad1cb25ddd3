package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Poll calls try until it returns nil or a Final error, for states that send no event. The pause
// between two calls starts at a tenth of every, and grows to it. If ctx ends first, the error is an *Expired.
func Poll(ctx context.Context, what string, every time.Duration, try func(context.Context) error) error {
	var last error
	for pause := every / 10; ; pause = min(pause*5/4, every) {
		err := try(ctx)
		if err == nil || IsFinal(err) {
			return err
		}
		// An attempt that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return &Expired{For: what, Why: context.Cause(ctx), Last: last}
		}
	}
}

// Expired is a Poll whose context ended.
type Expired struct {
	For       string
	Why, Last error
}

func (e *Expired) Error() string {
	return fmt.Sprintf("waiting for %s: %v; last saw: %v", e.For, e.Why, e.Last)
}

func (e *Expired) Unwrap() []error { return []error{e.Why, e.Last} }

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final marks an error that more polling cannot change. It leaves nil as it is.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return final{err}
}

// IsFinal says whether an error is, or wraps, a Final one.
func IsFinal(err error) bool { return errors.As(err, new(final)) }

// Limit is context.WithTimeout, with a cause that says how long the limit was.
func Limit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s passed", limit))
}
