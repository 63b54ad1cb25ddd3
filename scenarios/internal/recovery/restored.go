package recovery

import (
	"context"
	"errors"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// replays says that a restore goes on to the end of the source's archive.
func (r *recoveryRun) replays() bool { return r.Declares(declaration.RestoreReplaysArchive) }

// backedUp is what a restore of the first backup must hold.
func (r *recoveryRun) backedUp() engine.Contents {
	if r.replays() {
		return r.seeded.WithLate()
	}
	return r.seeded
}

// judgeMoment is given the numbered writes that a restore of the first backup holds.
func (r *recoveryRun) judgeMoment(held []int) (string, error) {
	if r.replays() {
		return r.sequence.judgeReplayed(held)
	}
	return r.sequence.judgePrefix(held)
}

func (r *recoveryRun) checkRestored(ctx context.Context) {
	want, data := r.backedUp(), r.target.data
	got, unread := data.Read(ctx)
	for _, c := range aspectChecks {
		if r.Makes(c.Check) && r.Judge(ctx, c.Check, func() (string, error) {
			if unread != nil {
				return "", unread
			}
			if c.aspect == engine.AspectData && r.archive != nil && got.HasLate() && !want.HasLate() {
				return "", sdk.Violation("the target has the row that was written after the backup%s", steps.UnlessDeclared(declaration.RestoreReplaysArchive))
			}
			return data.Judge(ctx, c.aspect, want, got)
		}) {
			r.proven = append(r.proven, c.aspect)
		}
	}
	r.provenDatabases = r.Judge(ctx, checkAllDatabases, func() (string, error) { return r.compareDatabases(ctx) })
	r.Judge(ctx, checkPointInTime, func() (string, error) {
		held, err := data.Numbers(ctx)
		if err != nil {
			return "", err
		}
		observed, err := r.judgeMoment(held)
		stamp, unread := data.Stamp(ctx)
		if unread != nil {
			return "", errors.Join(err, unread)
		}
		return observed, errors.Join(err, judgeStamp(held, stamp))
	})
}

func (r *recoveryRun) compareSource(ctx context.Context) (string, error) {
	now, err := r.source.data.Read(ctx)
	if err = errors.Join(err, r.lateUnwritten); err != nil {
		return "", err
	}
	held, err := r.source.data.Numbers(ctx)
	if err != nil {
		return "", err
	}
	return "its data, definitions and indexes are as written, and its application account reads them",
		errors.Join(r.seeded.WithLate().UnchangedIn(now), r.sequence.judgeWhole(held), judgeServed(r.source.data.ReadAs(ctx, r.source.Application)))
}
