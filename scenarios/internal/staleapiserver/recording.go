package staleapiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/scenarios/sdk"
)

// awaitTrace waits until the recording satisfies enough, which is told the proxy's time. A trace
// that cannot be fetched ends the wait, and not as a Stall, for which the operator would be blamed.
func (c *staleCase) awaitTrace(ctx context.Context, what string, enough func(check.StaleCase, time.Time) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	return sdk.Await(ctx, what, stalePatience, func(ctx context.Context) error {
		// Taken before the fetch, so that a slow fetch does not pass for a quiet operator.
		elapsed := time.Since(c.heldAt)
		if err := c.fetchTrace(ctx); err != nil {
			if ctx.Err() == nil {
				abort(errors.New("the trace was lost"))
			}
			return err
		}
		return enough(c.recording(), c.record.Trace.Marked(trace.MarkHold).Time.Add(elapsed))
	})
}

// excuse takes the blame for a Stall off an operator whose only way to the apiserver is gone.
func (c *staleCase) excuse(ctx context.Context, err error) error {
	if c.proxy == nil || !errors.As(err, new(*sdk.Stall)) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	if _, lost := c.proxy.Certificate(ctx); lost != nil {
		return fmt.Errorf("%s; the operator may not be to blame: %w", err.Error(), lost)
	}
	return err
}

func (c *staleCase) fetchTrace(ctx context.Context) error {
	var last uint64
	if n := len(c.record.Trace); n > 0 {
		// What follows the end mark, such as the harness's own delete of the database, is not to be judged.
		if c.record.Trace[n-1].Mark == trace.MarkEnd {
			return nil
		}
		last = c.record.Trace[n-1].Seq
	}
	more, err := c.proxy.Trace(ctx, last)
	c.record.Trace = append(c.record.Trace, more...)
	return err
}

func (c *staleCase) recording() check.StaleCase {
	if c.witness != nil {
		c.record.Objects, c.record.Changes = c.witness.Objects, c.witness.Changes()
	}
	return c.record
}

// finish leaves a running operator with a fresh view, and saves what was recorded, however far the case came.
func (c *staleCase) finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sdk.Patience)
	defer cancel()
	var errs []error
	if c.holding {
		errs = append(errs, c.release(ctx))
	}
	if c.stopped {
		errs = append(errs, c.t.StartOperator(ctx))
	}
	if c.proxy != nil {
		errs = append(errs, c.endTrace(ctx))
	}
	if c.witness != nil {
		err := c.witness.Finish(ctx)
		c.record.Watched, errs = err == nil, append(errs, err)
	}
	if err := errors.Join(append(errs, c.save())...); err != nil {
		return fmt.Errorf("%s: %w", c.record.Name, err)
	}
	return nil
}

func (c *staleCase) endTrace(ctx context.Context) error {
	if err := errors.Join(c.proxy.Mark(ctx, trace.MarkEnd), c.fetchTrace(ctx)); err != nil {
		return err
	}
	if before, _, found := c.record.Trace.Cut(trace.MarkEnd); found {
		c.record.Trace = c.record.Trace[:len(before)+1]
	}
	if view := c.record.ViewServed(); view.Verdict == evidence.Pass {
		c.t.Fault(evidence.Fault{
			Kind: "stale-" + c.record.By, Target: fmt.Sprintf("%s at version %d, %s", c.record.Resource, c.record.HeldVersion, c.record.Name),
			Start: c.record.Trace.Marked(trace.MarkHold).Time, End: c.record.Trace.Marked(trace.MarkRelease).Time, Proofs: []string{view.Observed},
		})
	}
	return nil
}

func (c *staleCase) save() error {
	summary, err := json.MarshalIndent(c.recording(), "", "  ")
	var lines bytes.Buffer
	if err := errors.Join(err, c.record.Trace.Write(&lines)); err != nil {
		return err
	}
	return errors.Join(
		c.t.Save(path.Join(c.record.Name, check.StaleCaseFile), append(summary, '\n')),
		c.t.Save(path.Join(c.record.Name, check.TraceFile), lines.Bytes()))
}
