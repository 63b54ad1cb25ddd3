package job

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/operator/internal/archive"
	"github.com/assay/assay/operator/internal/replset"
)

func (j *job) dump(ctx context.Context) error {
	before, err := j.election(ctx)
	if err != nil {
		return err
	}
	if j.Manifest.Digest, err = j.store.Upload(ctx, j.Folder, func(w io.Writer) error { return j.writeArchive(ctx, w) }); err != nil {
		return err
	}
	if err := j.confirmCommitted(ctx, before); err != nil {
		return err
	}
	return j.store.Commit(ctx, j.Folder, j.Manifest)
}

func (j *job) writeArchive(ctx context.Context, w io.Writer) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := pipe(ctx,
		func(ctx context.Context, w io.Writer) error { return j.runTool(ctx, "mongodump", nil, w, "--oplog") },
		func(_ context.Context, r io.Reader) (err error) {
			j.Manifest.PointInTime, err = archive.Filter(zipped, r)
			return err
		},
	); err != nil {
		return err
	}
	return zipped.Close()
}

// election identifies the primary's term. It waits for one, as a new pod's way in may open late.
func (j *job) election(ctx context.Context) (bson.ObjectID, error) {
	var hello replset.Hello
	if err := j.mongo.Database("admin").RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&hello); err != nil {
		return bson.ObjectID{}, fmt.Errorf("finding the primary: %w", err)
	}
	return hello.ElectionID, nil
}

// confirmCommitted makes sure that the archive holds no write that could still be rolled
// back: a majority has all that the primary has, and it is the primary that was dumped.
func (j *job) confirmCommitted(ctx context.Context, before bson.ObjectID) error {
	if err := replset.Run(ctx, j.mongo, bson.D{
		{Key: "find", Value: "system.version"},
		{Key: "limit", Value: 1},
		{Key: "readConcern", Value: bson.D{{Key: "level", Value: "linearizable"}}},
	}, nil); err != nil {
		return fmt.Errorf("waiting for a majority to have what was dumped: %w", err)
	}
	return j.confirmTerm(ctx, before)
}

func (j *job) confirmTerm(ctx context.Context, before bson.ObjectID) error {
	after, err := j.election(ctx)
	if err == nil && after != before {
		err = errors.New("there was an election meanwhile, which may have undone writes")
	}
	return err
}
