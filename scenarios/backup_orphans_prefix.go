package scenarios

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/declaration"
)

// backedUp is a database of which the scenario takes one backup.
type backedUp struct {
	*holding
	creation Operation
	backup   string
	// stored is what the backup put into the bucket.
	stored stock
}

func (b *backedUp) backupArgs() Args {
	args := b.args
	args.Params = map[string]string{"backup": b.backup}
	return args
}

// provide waits for the database, writes to it, and backs it up.
func (b *backedUp) provide(ctx context.Context) error {
	if err := b.creation.Wait(ctx); err != nil {
		return err
	}
	if err := b.write(ctx, b.args); err != nil {
		return err
	}
	return b.backUp(ctx)
}

func (b *backedUp) backUp(ctx context.Context) error {
	if err := b.Do(ctx, OpBackup, b.backupArgs()); err != nil {
		return err
	}
	now, err := b.stockWith(ctx, b.keyPart)
	if err != nil {
		return err
	}
	// The marker is set apart, since an operator may add to it later.
	b.stored = maps.Clone(now)
	maps.DeleteFunc(b.stored, func(key string, content []byte) bool { return b.isMarker(content) || slices.Contains(b.earlier, key) })
	if len(b.stored) == 0 {
		err = Violation("the backup %s is done, but stored nothing new under a key that holds %s", b.backup, b.keyPart)
	} else {
		err = b.marked(now)
	}
	if err != nil && b.foreign && !b.ownLayout() {
		// Another operator never promised our layout.
		return fmt.Errorf("%w: %s; declare %s, and give database.backupKeys", errors.ErrUnsupported, err.Error(), declaration.OwnBucketLayout)
	}
	return err
}

// marked returns nil if a marker says whose the objects are, or none is promised.
func (h *holding) marked(prefix stock) (err error) {
	if !h.ownLayout() {
		_, err = h.markerIn(prefix)
	}
	return err
}

func (h *holding) policy() string {
	if h.args.DeleteBackups {
		return "Delete"
	}
	return "Retain"
}

// isMarker asks for no format, only that the owner and the policy can be read from it.
func (h *holding) isMarker(content []byte) bool {
	return !slices.ContainsFunc([]string{h.Namespace(), h.args.Name, h.uid, h.policy()}, func(word string) bool {
		return !bytes.Contains(bytes.ToLower(content), bytes.ToLower([]byte(word)))
	})
}

func (h *holding) markerIn(prefix stock) (key string, err error) {
	for _, key := range prefix.sortedKeys() {
		if h.isMarker(prefix[key]) {
			return key, nil
		}
	}
	return "", Violation("none of %v is a marker that names %s/%s, its UID and the policy %s", prefix.sortedKeys(), h.Namespace(), h.args.Name, h.policy())
}

// judgeKept returns nil if the backup is whole, and a marker still says whose it is.
func (b *backedUp) judgeKept(ctx context.Context, after string) error {
	now, err := b.stockWith(ctx, b.keyPart)
	if err != nil {
		return err
	}
	if err := b.stored.intactIn(now, after); err != nil {
		return err
	}
	return b.marked(now)
}

func (b *backedUp) judgeResource(ctx context.Context, after string) error {
	resource, err := b.fetch(ctx, OpBackup, b.backupArgs())
	if err == nil && (resource == nil || resource.GetDeletionTimestamp() != nil) {
		return Violation("the backup resource %s was deleted after %s", b.backup, after)
	}
	return err
}
