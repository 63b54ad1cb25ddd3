package sdk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/cluster/wait"
)

type violation struct{ error }

func (v violation) Unwrap() error { return v.error }

// Violation returns an error that fails a check: the subject was seen to do what it must not.
func Violation(format string, args ...any) error { return violation{fmt.Errorf(format, args...)} }

// IsViolation says whether err is or wraps a Violation.
func IsViolation(err error) bool { return errors.As(err, new(violation)) }

// Stall is a wait that ran out. It fails a check if the cluster and the host stayed healthy since
// the wait began, and is inconclusive otherwise.
type Stall struct {
	// For is what was being waited for, and Last what was seen instead.
	For, Last string
	Since     time.Time
	Waited    time.Duration
}

func (s *Stall) Error() string {
	return fmt.Sprintf("waited %s for %s; last saw: %s", s.Waited.Round(time.Second), s.For, s.Last)
}

// Inconclusive keeps a *Stall from failing a check, for a wait that the operator has no part in. It leaves
// any other error as it is.
func Inconclusive(err error) error {
	if errors.As(err, new(*Stall)) {
		return errors.New(err.Error())
	}
	return err
}

// Refusal is an operation that the operator has turned down. It fails a check, unless the check wants it.
type Refusal struct {
	// Of is the operation, Reason the profile's word for why, and Last the state of its object.
	Of, Reason, Last string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s was refused (%s): %s", r.Of, r.Reason, r.Last)
}

// The reasons of a Refusal that a check may want.
const (
	RefusedNotEmpty = "not-empty"
	RefusedDamaged  = "damaged"
)

// Await tries until try returns nil, for states that send no event, such as those inside MongoDB.
// A Violation ends it at once. When time runs out, or sooner for a cause that waiting cannot mend, the
// error is or wraps a *Stall with the last error.
func Await(ctx context.Context, what string, within time.Duration, try func(context.Context) error) error {
	watched, w := wait.Begin(ctx, what)
	defer w.End()
	bounded, cancel := context.WithTimeout(watched, within)
	defer cancel()
	err := wait.Poll(bounded, what, time.Second, func(ctx context.Context) error {
		err := try(ctx)
		if IsViolation(err) {
			return wait.Final(err)
		} else if err != nil {
			w.Saw(err.Error())
		}
		return err
	})
	if expired, ok := errors.AsType[*wait.Expired](err); ok && !wait.IsFinal(err) && ctx.Err() == nil {
		return w.Explain(&Stall{For: what, Last: expired.Last.Error(), Since: w.Since, Waited: time.Since(w.Since)})
	}
	return err
}

// AwaitEvent bounds a wait for an event, and turns its running out into a *Stall.
func AwaitEvent(ctx context.Context, what string, within time.Duration, await func(context.Context) error) error {
	watched, w := wait.Begin(ctx, what)
	defer w.End()
	bounded, cancel := context.WithTimeout(watched, within)
	defer cancel()
	err := await(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return w.Explain(&Stall{For: what, Last: err.Error(), Since: w.Since, Waited: time.Since(w.Since)})
	}
	return err
}

// JudgeRefusal fails what was let through. Another error than the expected one proves nothing.
func JudgeRefusal(what string, answer error, matches func(error) bool) error {
	switch {
	case answer == nil:
		return Violation("%s was accepted", what)
	case !matches(answer):
		return fmt.Errorf("%s failed, but for another reason: %w", what, answer)
	}
	return nil
}
