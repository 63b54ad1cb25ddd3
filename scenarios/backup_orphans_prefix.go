package scenarios

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/subject/declaration"
)

// backedUp is a database of which the scenario takes one backup.
type backedUp struct {
	*holding
	creation Operation
	backup   string
	// stored is what the backup put into the bucket.
	stored stock
	// notes are the keys of what names its owner as a marker does. They must stay, but may change.
	notes []string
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
	before, err := b.keysWith(ctx, "")
	if err != nil {
		return err
	}
	if err := b.Do(ctx, OpBackup, b.backupArgs()); err != nil {
		return err
	}
	now, err := b.stockWith(ctx, b.keyPart)
	if err != nil {
		return err
	}
	stray, err := b.strayKeys(ctx, before)
	if err != nil {
		return err
	}
	b.stored, b.notes = stock{}, nil
	for key, content := range now {
		switch {
		case slices.Contains(b.earlier, key):
		case b.isMarker(content):
			b.notes = append(b.notes, key)
		default:
			b.stored[key] = content
		}
	}
	return b.judgeLayout(now, stray)
}

// judgeLayout returns nil if all that a backup stored can be watched from here on.
func (b *backedUp) judgeLayout(now stock, stray []string) error {
	err := b.marked(now)
	switch {
	case b.ownLayout() && len(stray) > 0:
		return fmt.Errorf("the backup %s stored %v, and database.backupKeys does not say whose those are", b.backup, stray)
	case len(b.stored) == 0:
		err = Violation("the backup %s is done, but stored nothing new under a key that holds %s", b.backup, b.keyPart)
		if len(stray) == 0 {
			return err
		}
	}
	if err != nil && b.foreign && !b.ownLayout() {
		// Another operator never promised our layout.
		return fmt.Errorf("%w: %s; declare %s, and give database.backupKeys", errors.ErrUnsupported, err.Error(), declaration.OwnBucketLayout)
	}
	return err
}

// strayKeys are the new keys that belong to none of the databases.
func (e *estate) strayKeys(ctx context.Context, before []string) ([]string, error) {
	keys, err := e.keysWith(ctx, "")
	keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(before, key) })
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, part := range e.keyParts {
		keys = slices.DeleteFunc(keys, func(key string) bool { return strings.Contains(key, part) })
	}
	return keys, err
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
	for _, key := range b.notes {
		if _, there := now[key]; !there {
			return Violation("%s is gone from the bucket after %s", key, after)
		}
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
