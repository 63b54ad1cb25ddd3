package run

import (
	"context"
	"fmt"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/progress"
	"github.com/assay/assay/internal/subject/tryout"
	"github.com/assay/assay/scenarios"
)

// ForTry returns the options for Try.
func (r *Request) ForTry() (Options, error) {
	o, err := r.ForPreflight()
	if err != nil {
		return o, err
	}
	if _, ok := o.Subject.Operations[scenarios.OpCreate]; !ok {
		return o, fmt.Errorf("the profile has no operation %q, so there is no database to try it on", scenarios.OpCreate)
	}
	return o, o.checkSizes()
}

// Try tests the subject's profile on a lab, and records nothing. With an error, it could not go on.
func Try(ctx context.Context, o Options, remove bool) (findings []tryout.Finding, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("the command reached its --timeout of %s", o.Timeout))
	defer cancel()
	r := &runner{Options: o, display: progress.New(o.Progress), id: tryout.ID(o.Subject)}
	defer r.display.Close()
	defer r.leaveLab()
	if err := r.getReady(ctx); err != nil {
		return nil, err
	}
	r.act = func(ctx context.Context, shared *fixture.Run) (err error) {
		findings, err = tryout.Try(ctx, shared, tryout.Options{Sizes: o.SizesInForce(), Remove: remove, Step: r.step})
		return err
	}
	err = r.onLab(ctx)
	return findings, err
}

// readKept refuses a running lab on which a try has left an operator that would get in the way. Why a
// lab cannot be read is said when the run opens it.
func (r *runner) readKept(ctx context.Context) []evidence.Reading {
	if r.Lab == "" {
		return nil
	}
	conn, err := connectRunning(r.Options)
	if err != nil {
		return nil
	}
	if err = tryout.Conflict(ctx, conn, r.Subject, r.id); err == nil {
		return nil
	}
	return []evidence.Reading{preflight.Reading("kept-try", "a lab without another instance of the operator", "", err)}
}
