package recovery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	bulkCollection = sequencePrefix + "-bulk"
	// bulkDocuments are more than a dump can buffer, so one whose upload is held keeps its cursor open.
	bulkDocuments = 1536
	// batchDocuments is how many of them fit into one answer to a query.
	batchDocuments = 16 << 20 / ballastBytes
	// cursorPace is short enough for a dump that goes to a disk first, which nothing holds back.
	cursorPace = 25 * time.Millisecond
)

// interrupt spoils a backup of each database while the store holds both uploads, so that neither can finish first.
func (u *unhappyPaths) interrupt(ctx context.Context) []spoiledBackup {
	killed := spoiledBackup{check: checkKilledHonest, from: u.main, name: "killed", struck: "its worker was not killed"}
	broken := spoiledBackup{check: checkBrokenDumpHonest, from: u.other, name: "broken-dump", struck: "its dump was not broken off"}
	tried := false
	// Each of the two has its own proof, and the hold is only the means.
	_, err := u.underRule(ctx, holdMidway, func() error {
		dump := steps.InBackground(func() (struct{}, error) { return struct{}{}, u.breakDump(ctx, &broken) })
		tried, killed.doubt = true, u.killWorker(ctx, &killed)
		_, broken.doubt = dump()
		return nil
	})
	if !tried {
		killed.doubt, broken.doubt = err, err
	}
	return []spoiledBackup{killed, broken}
}

func (u *unhappyPaths) killWorker(ctx context.Context, b *spoiledBackup) (err error) {
	args := b.from.backupArgs(b.name)
	if _, err := u.BackupWorkers(args); err != nil {
		return err
	}
	if err := u.start(ctx, b); err != nil {
		return err
	}
	var worker sdk.BackupWorker
	var before s3gate.Report
	if _, err := u.ledger.await(ctx, "the backup's upload to be held", refusalPatience, func(h history) error {
		if h.fateOf(b.name).ended() {
			return nil
		}
		workers, _ := u.BackupWorkers(args) // it has just been tried
		if before, err = u.gate.Report(ctx); err == nil {
			worker, err = uploader(workers, before)
		}
		return err
	}); err != nil || worker.Pod == "" {
		return errors.Join(errors.New("no worker was found in the middle of an upload"), sdk.Inconclusive(err))
	}
	fault, err := u.KillBackupWorker(ctx, worker)
	if err != nil {
		return err
	}
	b.struck = fmt.Sprintf("the container %s of %s was killed during its upload", worker.Container, worker.Pod)
	return sdk.Under(ctx, func() error {
		// Were it the wrong container of that pod, the upload would still be waiting.
		return sdk.Inconclusive(sdk.Await(ctx, "the killed container's upload to break off", sdk.Patience, func(ctx context.Context) error {
			now, err := u.gate.Report(ctx)
			if err == nil && now.Abandoned[worker.IP] == before.Abandoned[worker.IP] {
				err = errors.New("it is still held; does database.backupWorker name the container that uploads?")
			}
			return err
		}))
	}, fault)
}

// uploader picks the worker whose upload is being held, as one among the members' sidecars.
func uploader(workers []sdk.BackupWorker, held s3gate.Report) (sdk.BackupWorker, error) {
	if i := slices.IndexFunc(workers, func(w sdk.BackupWorker) bool { return held.Struck[w.IP] > held.Abandoned[w.IP] }); i >= 0 {
		return workers[i], nil
	}
	return sdk.BackupWorker{}, fmt.Errorf("database.backupWorker picks %d running containers, and none at an address among those of the held uploads, %v", len(workers), held.Struck)
}

// breakDump closes the cursor with which a backup reads the bulk. The dump then fails, while the job around it lives on.
func (u *unhappyPaths) breakDump(ctx context.Context, b *spoiledBackup) (err error) {
	defer func() { err = errors.Join(err, trimBulk(ctx, b.from.data)) }()
	if u.Declares(declaration.BackupCopiesFiles) {
		return fmt.Errorf("%w: the profile declares %s", errors.ErrUnsupported, declaration.BackupCopiesFiles)
	}
	if err := u.start(ctx, b); err != nil {
		return err
	}
	deadline := time.After(refusalPatience)
	for pace := time.Tick(cursorPace); ; {
		read, closed, err := closeBulkCursor(ctx, b.from.data)
		if err != nil {
			return err
		}
		if closed {
			b.struck = fmt.Sprintf("the dump's cursor was closed after %d of %d documents", read, bulkDocuments)
			now := time.Now().UTC()
			u.Fault(evidence.Fault{Kind: "close-cursor", Target: b.from.args.Name, Start: now, End: now, Proofs: []string{"start: " + b.struck}})
			return nil
		}
		select {
		case <-pace:
			if h, err := u.ledger.read(); err == nil && !h.fateOf(b.name).ended() {
				continue
			}
		case <-deadline:
		}
		return errors.New("the backup was never seen reading the database" + steps.UnlessDeclared(declaration.BackupCopiesFiles))
	}
}

// closeBulkCursor passes over a cursor that is near its end, which might still deliver all.
func closeBulkCursor(ctx context.Context, db *mongo.Database) (read int, closed bool, err error) {
	cursor, err := db.Client().Database("admin").Aggregate(ctx, bson.A{
		bson.M{"$currentOp": bson.M{"allUsers": true, "idleCursors": true}},
		bson.M{"$match": bson.M{"ns": db.Name() + "." + bulkCollection, "cursor.nDocsReturned": bson.M{"$lt": bulkDocuments - 2*batchDocuments}}},
	})
	if err != nil {
		return 0, false, err
	}
	var open []struct {
		Cursor struct {
			ID   int64 `bson:"cursorId"`
			Read int   `bson:"nDocsReturned"`
		}
	}
	if err := cursor.All(ctx, &open); err != nil || len(open) == 0 {
		return 0, false, err
	}
	var answer struct {
		Killed []int64 `bson:"cursorsKilled"`
	}
	err = db.RunCommand(ctx, bson.D{{Key: "killCursors", Value: bulkCollection}, {Key: "cursors", Value: bson.A{open[0].Cursor.ID}}}).Decode(&answer)
	return open[0].Cursor.Read, len(answer.Killed) > 0, err
}

// fillBulk has the server make the copies, which is far cheaper than sending them.
func fillBulk(ctx context.Context, db *mongo.Database) error {
	filler := make([]byte, ballastBytes)
	_, _ = rand.Read(filler) // documented never to fail
	cursor, err := db.Aggregate(ctx, bson.A{
		bson.M{"$documents": bson.A{bson.M{"number": bson.M{"$range": bson.A{0, bulkDocuments}}}}},
		bson.M{"$unwind": "$number"},
		bson.M{"$project": bson.M{"_id": "$number", "filler": bson.M{"$literal": filler}}},
		bson.M{"$out": bulkCollection},
	})
	if err != nil {
		return err
	}
	return cursor.Close(ctx)
}

var endsOfBulk = bson.A{0, bulkDocuments - 1}

// trimBulk keeps later backups small. One that broke off still lacks the last document.
func trimBulk(ctx context.Context, db *mongo.Database) error {
	_, err := db.Collection(bulkCollection).DeleteMany(ctx, bson.M{"_id": bson.M{"$nin": endsOfBulk}})
	return err
}

func holdsEndsOfBulk(ctx context.Context, restored *mongo.Database) error {
	n, err := restored.Collection(bulkCollection).CountDocuments(ctx, bson.M{"_id": bson.M{"$in": endsOfBulk}})
	if err == nil && int(n) < len(endsOfBulk) {
		err = sdk.Violation("it holds only a part of the collection %s", bulkCollection)
	}
	return err
}
