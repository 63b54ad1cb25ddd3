package backuporphans

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// backedUp is a database of which the scenario takes one backup.
type backedUp struct {
	*tenant.DB
	creation sdk.Operation
	backup   string
	// stored is what the backup put into the bucket.
	stored tenant.Objects
	// notes are the keys of what names its owner as a marker does. They must stay, but may change.
	notes []string
}

func (b *backedUp) backupArgs() sdk.Args {
	args := b.Args
	args.Params = map[string]string{"backup": b.backup}
	return args
}

// provide waits for the database, writes to it, and backs it up.
func (b *backedUp) provide(ctx context.Context) error {
	if err := b.creation.Wait(ctx); err != nil {
		return err
	}
	if err := b.Write(ctx, b.Args); err != nil {
		return err
	}
	return b.backUp(ctx)
}

func (b *backedUp) backUp(ctx context.Context) error {
	before, err := b.KeysWith(ctx, "")
	if err != nil {
		return err
	}
	if err := b.Do(ctx, sdk.OpBackup, b.backupArgs()); err != nil {
		return err
	}
	now, err := b.ObjectsWith(ctx, b.KeyPart)
	if err != nil {
		return err
	}
	stray, err := b.StrayKeys(ctx, before)
	if err != nil {
		return err
	}
	b.stored, b.notes = tenant.Objects{}, nil
	for key, content := range now {
		switch {
		case slices.Contains(b.Earlier, key):
		case isMarker(b.DB, content):
			b.notes = append(b.notes, key)
		default:
			b.stored[key] = content
		}
	}
	return b.judgeLayout(now, stray)
}

// judgeLayout returns nil if all that a backup stored can be watched from here on.
func (b *backedUp) judgeLayout(now tenant.Objects, stray []string) error {
	err := marked(b.DB, now)
	switch {
	case b.OwnLayout() && len(stray) > 0:
		return fmt.Errorf("the backup %s stored %v, and database.backupKeys does not say whose those are", b.backup, stray)
	case len(b.stored) == 0:
		err = sdk.Violation("the backup %s is done, but stored nothing new under a key that holds %s", b.backup, b.KeyPart)
		if len(stray) == 0 {
			return err
		}
	}
	if err != nil && b.Foreign && !b.OwnLayout() {
		// Another operator never promised our layout.
		return fmt.Errorf("%w: %s; declare %s, and give database.backupKeys", errors.ErrUnsupported, err.Error(), declaration.OwnBucketLayout)
	}
	return err
}

// marked returns nil if a marker says whose the objects are, or none is promised.
func marked(db *tenant.DB, prefix tenant.Objects) (err error) {
	if !db.OwnLayout() {
		_, err = markerIn(db, prefix)
	}
	return err
}

func policy(db *tenant.DB) string {
	if db.Args.DeleteBackups {
		return "Delete"
	}
	return "Retain"
}

// isMarker asks for no format, only that the owner and the policy can be read from it.
func isMarker(db *tenant.DB, content []byte) bool {
	return !slices.ContainsFunc([]string{db.Namespace(), db.Args.Name, db.UID, policy(db)}, func(word string) bool {
		return !bytes.Contains(bytes.ToLower(content), bytes.ToLower([]byte(word)))
	})
}

func markerIn(db *tenant.DB, prefix tenant.Objects) (key string, err error) {
	for _, key := range prefix.SortedKeys() {
		if isMarker(db, prefix[key]) {
			return key, nil
		}
	}
	return "", sdk.Violation("none of %v is a marker that names %s/%s, its UID and the policy %s", prefix.SortedKeys(), db.Namespace(), db.Args.Name, policy(db))
}

// judgeKept returns nil if the backup is whole, and a marker still says whose it is.
func (b *backedUp) judgeKept(ctx context.Context, after string) error {
	now, err := b.ObjectsWith(ctx, b.KeyPart)
	if err != nil {
		return err
	}
	if err := b.stored.IntactIn(now, after); err != nil {
		return err
	}
	for _, key := range b.notes {
		if _, there := now[key]; !there {
			return sdk.Violation("%s is gone from the bucket after %s", key, after)
		}
	}
	return marked(b.DB, now)
}

func (b *backedUp) judgeResource(ctx context.Context, after string) error {
	resource, err := b.Fetch(ctx, sdk.OpBackup, b.backupArgs())
	if err == nil && (resource == nil || resource.GetDeletionTimestamp() != nil) {
		return sdk.Violation("the backup resource %s was deleted after %s", b.backup, after)
	}
	return err
}
