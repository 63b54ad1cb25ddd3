package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/minio/minio-go/v7"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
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

const ownCollection = "own"

// useSpare gives the spare a collection that the backup has too, and one that it has not.
func (r *recoveryRun) useSpare(ctx context.Context) (contents, error) {
	for _, name := range []string{typesCollection, ownCollection} {
		if _, err := r.spare.data.Collection(name).InsertOne(ctx, bson.D{{Key: "_id", Value: "the spare's own"}}); err != nil {
			return nil, err
		}
	}
	return readContents(ctx, r.spare.data)
}

func (r *recoveryRun) spareServes(ctx context.Context) error {
	return steps.Settle(ctx, "the spare to serve its application", sdk.Patience, func(ctx context.Context) error {
		return judgeServed(mongoclient.Attempt(ctx, r.spare.Options(r.spare.Application), r.spare.Name, mongoclient.ReadAny))
	})
}

func (r *recoveryRun) restoreInPlace(ctx context.Context) (string, error) {
	before, err := r.useSpare(ctx)
	if err == nil {
		err = r.restore(ctx, r.spare, "into-used")
	}
	if err != nil {
		return "", err
	}
	after, err := readContents(ctx, r.spare.data)
	if err != nil {
		return "", err
	}
	held, err := readSequence(ctx, r.spare.data)
	if err != nil {
		return "", err
	}
	observed, err := judgeReplaced(r.seeded, before, after)
	// Whether the moment of the backup was a telling one is for recovery.point-in-time to say.
	if _, lost := r.sequence.judgePrefix(held); sdk.IsViolation(lost) {
		err = errors.Join(err, lost)
	}
	if err == nil && r.Supports(sdk.OpInspect) {
		err = r.Do(ctx, sdk.OpInspect, r.spare.restoreArgs("into-used"))
	}
	if err != nil {
		return "", err
	}
	return observed + ", and the application account reads it", r.spareServes(ctx)
}

// judgeReplaced lets a collection that the backup lacks stay as it was or go, since either is what a
// user who restores over data may have asked for.
func judgeReplaced(backup, before, after contents) (string, error) {
	want, fate := maps.Clone(backup), "is gone"
	if _, kept := after[ownCollection]; kept {
		want[ownCollection], fate = before[ownCollection], "is as it was"
	}
	return "it holds exactly the backup's collections, documents and indexes; a collection that the backup lacks " + fate, judgeUnchanged(want, after)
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
	after, err := readContents(ctx, r.spare.data)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	if err := errors.Join(refused, judgeUnchanged(before, after)); err != nil {
		return "", err
	}
	return "it was refused as not empty; both collections are as they were, and the application account reads them", r.spareServes(ctx)
}

// restoreDamaged comes after the same backup was restored whole, which is its control.
func (r *recoveryRun) restoreDamaged(ctx context.Context) (string, error) {
	if err := r.spare.data.Drop(ctx); err != nil {
		return "", fmt.Errorf("emptying the spare: %w", err)
	}
	damage, err := damageLargest(ctx, r.bucket)
	if err != nil {
		return "", err
	}
	if r.Declares(declaration.RestoreInPlace) {
		return r.restoreDamagedOverData(ctx, damage)
	}
	refused := judgeRefused("the restore", r.Do(ctx, sdk.OpRestore, r.spare.restoreArgs("damaged")), sdk.RefusedDamaged)
	loaded, err := r.spare.data.ListCollectionNames(ctx, bson.D{})
	if err != nil {
		return "", errors.Join(refused, err)
	}
	access := mongoclient.Attempt(ctx, r.spare.Options(r.spare.Application), r.spare.Name, mongoclient.ReadAny)
	return fmt.Sprintf("with %s it was refused as damaged, and left %d collections", damage, len(loaded)), errors.Join(refused, judgeRemains(loaded, access))
}

// restoreDamagedOverData is for an operator that restores in place, whose users have data to lose.
func (r *recoveryRun) restoreDamagedOverData(ctx context.Context, damage string) (string, error) {
	before, err := r.useSpare(ctx)
	if err != nil {
		return "", err
	}
	refused := judgeRefused("the restore", r.Do(ctx, sdk.OpRestore, r.spare.restoreArgs("damaged")), sdk.RefusedDamaged)
	after, err := readContents(ctx, r.spare.data)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	held, err := readSequence(ctx, r.spare.data)
	if err != nil {
		return "", errors.Join(refused, err)
	}
	if err := errors.Join(judgeUnchanged(before, after), judgeNoSequence(held)); err != nil {
		refused = errors.Join(refused, fmt.Errorf("the restore of a damaged backup changed the data that was there: %w", err))
	} else if refused == nil {
		refused = r.spareServes(ctx)
	}
	return "with " + damage + " it was refused as damaged, and the data that was there (declared: " + declaration.RestoreInPlace + ") is as it was", refused
}

func judgeNoSequence(held []int) error {
	if len(held) > 0 {
		return sdk.Violation("%d documents of the backup's numbered writes were loaded", len(held))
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

// damageLargest changes one bit in the middle of the largest object, and keeps its size.
func damageLargest(ctx context.Context, b *sdk.Bucket) (string, error) {
	objects, err := b.List(ctx, "")
	if err != nil {
		return "", err
	}
	if objects = slices.DeleteFunc(objects, func(o minio.ObjectInfo) bool { return o.Size == 0 }); len(objects) == 0 {
		return "", sdk.Violation("the backup left nothing in the bucket")
	}
	key := slices.MaxFunc(objects, func(a, b minio.ObjectInfo) int { return cmp.Compare(a.Size, b.Size) }).Key
	content, err := b.Read(ctx, key)
	if err != nil {
		return "", err
	}
	content[len(content)/2] ^= 1
	return fmt.Sprintf("one bit of the %d bytes of %s changed", len(content), key), b.Write(ctx, key, content)
}
