package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// cursorPace is short enough for a dump that goes to a disk first, which nothing holds back.
const cursorPace = 25 * time.Millisecond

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
	dump := b.from.data.Dump()
	if dump == nil {
		return errors.ErrUnsupported
	}
	defer func() { err = errors.Join(err, dump.TrimBulk(ctx)) }()
	if u.Declares(declaration.BackupCopiesFiles) {
		return fmt.Errorf("%w: the profile declares %s", errors.ErrUnsupported, declaration.BackupCopiesFiles)
	}
	if err := u.start(ctx, b); err != nil {
		return err
	}
	deadline := time.After(refusalPatience)
	for pace := time.Tick(cursorPace); ; {
		struck, err := dump.BreakOff(ctx)
		if err != nil {
			return err
		}
		if struck != "" {
			b.struck = struck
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
