package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// origin is a database whose backups are restored.
type origin struct {
	*instance
	// contents and rest are what each of its backups must hold.
	contents engine.Contents
	rest     func(context.Context, engine.Dataset) error
	// proven is what the first restore kept, and so what every later one must. What it lost has failed a check of its own.
	proven []engine.Aspect

	mu sync.Mutex
	// written are its marks, each with the backups that existed after it had been acknowledged.
	written []writtenMark
}

type writtenMark struct {
	number int
	older  []string
}

// firstMark is the lowest mark that a backup can hold: the last that was written before it existed.
func (o *origin) firstMark(backup string) (number int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range o.written {
		if !slices.Contains(w.older, backup) {
			number = w.number
		}
	}
	return number
}

// mark writes the next mark, and returns the backups that exist after that.
func (u *unhappyPaths) mark(ctx context.Context, o *origin) ([]string, error) {
	m := engine.Mark{Database: o.args.Name, Number: u.ledger.nextMark()}
	if err := o.data.WriteMark(ctx, m); err != nil {
		return nil, fmt.Errorf("writing to %s: %w", o.args.Name, err)
	}
	older, err := u.listBackups(ctx)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// A backup that is already gone is older than this mark too.
	h, _ := u.ledger.read()
	o.written = append(o.written, writtenMark{m.Number, slices.Concat(older, h.names())})
	return older, nil
}

// listBackups asks the apiserver, since the ledger may lag behind it.
func (u *unhappyPaths) listBackups(ctx context.Context) (names []string, err error) {
	sample, err := u.ObjectOf(sdk.OpBackup, u.source.backupArgs(recoveryBackup))
	if err != nil {
		return nil, err
	}
	list := kube.ListOf(sample)
	err = u.Client().List(ctx, list, client.InNamespace(sample.GetNamespace()))
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names, err
}

// judgeCopy is given a database into which one of o's backups has been restored.
func (o *origin) judgeCopy(ctx context.Context, backup fate, restored engine.Dataset) error {
	m, err := restored.ReadMark(ctx)
	if err != nil {
		return err
	}
	if err := judgeMark(m, o.args.Name, o.firstMark(backup.name), backup.lastMark); err != nil {
		return err
	}
	got, err := restored.Read(ctx)
	if err != nil {
		return err
	}
	return errors.Join(o.contents.KeptIn(got, o.proven), o.rest(ctx, restored))
}

func judgeMark(got engine.Mark, database string, first, last int) error {
	switch {
	case got == engine.Mark{}:
		return sdk.Violation("it lacks a record that was written before the backup began")
	case got.Database != database:
		return sdk.Violation("it holds the data of %s, not of %s", got.Database, database)
	case got.Number < first:
		return sdk.Violation("it holds older data: write %d, although write %d was acknowledged before the backup began", got.Number, first)
	case got.Number > last:
		return sdk.Violation("it holds a later backup's data: write %d, which was made after this one was reported good", got.Number)
	}
	return nil
}
