package job

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/operator/internal/archive"
)

var durably = bson.E{Key: "writeConcern", Value: bson.D{{Key: "w", Value: "majority"}, {Key: "j", Value: true}}}

// load reads the archive twice, so that nothing of a damaged one reaches the database.
func (j *job) load(ctx context.Context) error {
	download := func(ctx context.Context, w io.Writer) error {
		return j.store.Download(ctx, j.Folder, j.Manifest.SHA256, w)
	}
	if err := download(ctx, io.Discard); err != nil {
		return err
	}
	before, err := j.election(ctx)
	if err != nil {
		return err
	}
	if err := j.wipe(ctx); err != nil {
		return err
	}
	if err := pipe(ctx, download, j.mongorestore); err != nil {
		return err
	}
	// Writes are logged in order, so when this one is on a majority of disks, all are.
	note := bson.D{{Key: "appendOplogNote", Value: 1}, {Key: "data", Value: bson.D{{Key: "restored", Value: j.Manifest.SHA256}}}, durably}
	if err := j.mongo.Database("admin").RunCommand(ctx, note).Err(); err != nil {
		return fmt.Errorf("waiting for a majority to have what was loaded: %w", err)
	}
	return j.confirmTerm(ctx, before)
}

// wipe drops what an earlier attempt left. A job is started only for a database that was seen empty behind its fence.
func (j *job) wipe(ctx context.Context) error {
	names, err := j.mongo.ListDatabaseNames(ctx, bson.D{})
	if err != nil {
		return fmt.Errorf("listing the target's databases: %w", err)
	}
	for _, name := range names {
		if archive.Internal(name) {
			continue
		}
		slog.Info("dropping what an earlier attempt left", "database", name)
		if err := j.mongo.Database(name).Drop(ctx); err != nil {
			return fmt.Errorf("dropping %s: %w", name, err)
		}
	}
	return nil
}

// mongorestore has no --stopOnError: a dump may hold a document twice, which the oplog puts
// right, and with validation bypassed that is the only error that the tool passes over.
func (j *job) mongorestore(ctx context.Context, r io.Reader) error {
	return j.runTool(ctx, "mongorestore", r, nil,
		"--gzip",
		"--oplogReplay",
		// Without this, a document that is older than its collection's validator is dropped in silence.
		"--bypassDocumentValidation",
		"--writeConcern=majority",
	)
}
