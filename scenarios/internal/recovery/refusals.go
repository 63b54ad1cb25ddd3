package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// judgeRefused is given how an operation ended. Only a refusal for the given reason counts.
func judgeRefused(what string, ended error, reason string) error {
	refusal, refused := errors.AsType[*sdk.Refusal](ended)
	switch {
	case ended == nil:
		return sdk.Violation("%s was carried out", what)
	case !refused:
		return ended
	case refusal.Reason != reason:
		return fmt.Errorf("%s failed, but not as %s: %s", what, reason, refusal.Last)
	}
	return nil
}

func (r *recoveryRun) useSpare(ctx context.Context) (engine.Contents, error) {
	if err := r.spare.data.WriteOwn(ctx); err != nil {
		return nil, err
	}
	return r.spare.data.Read(ctx)
}

func (r *recoveryRun) spareServes(ctx context.Context) error {
	return steps.Settle(ctx, "the spare to serve its application", sdk.Patience, func(ctx context.Context) error {
		return judgeServed(r.spare.data.ReadAs(ctx, r.spare.Application))
	})
}

// tryUsed starts a restore into the spare, which has data, and returns its judge.
func (r *recoveryRun) tryUsed(ctx context.Context) func() (string, error) {
	switch {
	case r.creates():
		return r.aimAtSpare(ctx)
	case r.Declares(declaration.RestoreInPlace):
		return steps.InBackground(func() (string, error) { return r.restoreInPlace(ctx) })
	}
	return steps.InBackground(func() (string, error) { return r.restoreIntoUsed(ctx) })
}

func (r *recoveryRun) restoreInPlace(ctx context.Context) (string, error) {
	before, err := r.useSpare(ctx)
	if err == nil {
		err = r.restore(ctx, r.spare, "into-used")
	}
	if err != nil {
		return "", err
	}
	after, err := r.spare.data.Read(ctx)
	if err != nil {
		return "", err
	}
	held, err := r.spare.data.Numbers(ctx)
	if err != nil {
		return "", err
	}
	observed, err := r.backedUp().Replaced(before, after)
	// Whether the moment of the backup was a telling one is for recovery.point-in-time to say.
	if _, lost := r.judgeMoment(held); sdk.IsViolation(lost) {
		err = errors.Join(err, lost)
	}
	if err == nil && r.Supports(sdk.OpInspect) {
		err = r.Do(ctx, sdk.OpInspect, r.restoreArgs(r.spare, "into-used"))
	}
	if err != nil {
		return "", err
	}
	return observed + ", and the application account reads it", r.spareServes(ctx)
}

func (r *recoveryRun) restoreIntoUsed(ctx context.Context) (string, error) {
	before, err := r.useSpare(ctx)
	if err != nil {
		return "", err
	}
	ended := r.restore(ctx, r.spare, "into-used")
	refused := judgeRefused("the restore", ended, sdk.RefusedNotEmpty)
	if ended == nil {
		refused = fmt.Errorf("%w%s", refused, steps.UnlessDeclared(declaration.RestoreInPlace))
	}
	after, err := r.spare.data.Read(ctx)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	if err := errors.Join(refused, before.UnchangedIn(after)); err != nil {
		return "", err
	}
	return "it was refused as not empty; its data is as it was, and the application account reads it", r.spareServes(ctx)
}

// restoreDamaged comes after the same backup was restored whole, which is its control.
func (r *recoveryRun) restoreDamaged(ctx context.Context) (_ string, err error) {
	damage, mend, err := damageLargest(ctx, r.bucket, r.notOfBackup)
	if err != nil {
		return "", err
	}
	if r.archive != nil {
		// A later physical backup may build on this one.
		defer func() { err = errors.Join(err, mend()) }()
	}
	if r.creates() {
		return r.createFromDamaged(ctx, damage)
	}
	if err := r.spare.data.Clear(ctx); err != nil {
		return "", fmt.Errorf("emptying the spare: %w", err)
	}
	if r.Declares(declaration.RestoreInPlace) {
		return r.restoreDamagedOverData(ctx, damage)
	}
	refused := judgeRefused("the restore", r.Do(ctx, sdk.OpRestore, r.restoreArgs(r.spare, "damaged")), sdk.RefusedDamaged)
	loaded, err := r.spare.data.Sets(ctx)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	access := r.spare.data.ReadAs(ctx, r.spare.Application)
	return fmt.Sprintf("with %s it was refused as damaged, and left %d collections or tables", damage, len(loaded)), errors.Join(refused, judgeRemains(loaded, access))
}

// restoreDamagedOverData is for an operator that restores in place, whose users have data to lose.
func (r *recoveryRun) restoreDamagedOverData(ctx context.Context, damage string) (string, error) {
	before, err := r.useSpare(ctx)
	if err != nil {
		return "", err
	}
	refused := judgeRefused("the restore", r.Do(ctx, sdk.OpRestore, r.restoreArgs(r.spare, "damaged")), sdk.RefusedDamaged)
	after, err := r.spare.data.Read(ctx)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	held, err := r.spare.data.Numbers(ctx)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	if err := errors.Join(before.UnchangedIn(after), judgeNoSequence(held)); err != nil {
		refused = errors.Join(refused, fmt.Errorf("the restore of a damaged backup changed the data that was there: %w", err))
	} else if refused == nil {
		refused = r.spareServes(ctx)
	}
	return "with " + damage + " it was refused as damaged, and the data that was there (declared: " + declaration.RestoreInPlace + ") is as it was", refused
}

func judgeNoSequence(held []int) error {
	if len(held) > 0 {
		return sdk.Violation("%d of the backup's numbered writes were loaded", len(held))
	}
	return nil
}

// judgeRemains lets a failed restore leave something, but not within an application's reach.
func judgeRemains(collections []string, access error) error {
	if len(collections) == 0 {
		return nil
	}
	return sdk.JudgeRefusal(fmt.Sprintf("an application's read of a database with the half-restored %v", collections), access, shutOut)
}

// notOfBackup says whether an object is known to be no part of the first backup. A restore need not read all of an archive.
func (r *recoveryRun) notOfBackup(key string) bool {
	return r.archive != nil && (r.archive.Segments().MatchString(key) || !slices.Contains(r.backupKeys, key))
}

// damageLargest changes one bit in the middle of the largest object, and keeps its size.
func damageLargest(ctx context.Context, b *sdk.Bucket, spared func(key string) bool) (damage string, mend func() error, err error) {
	objects, err := b.List(ctx, "")
	if err != nil {
		return "", nil, err
	}
	if objects = slices.DeleteFunc(objects, func(o minio.ObjectInfo) bool { return o.Size == 0 || spared(o.Key) }); len(objects) == 0 {
		return "", nil, sdk.Violation("the backup left nothing in the bucket")
	}
	key := slices.MaxFunc(objects, func(a, b minio.ObjectInfo) int { return cmp.Compare(a.Size, b.Size) }).Key
	content, err := b.Read(ctx, key)
	if err != nil {
		return "", nil, err
	}
	flip := func() error {
		content[len(content)/2] ^= 1
		return b.Write(ctx, key, content)
	}
	return fmt.Sprintf("one bit of the %d bytes of %s changed", len(content), key), flip, flip()
}
