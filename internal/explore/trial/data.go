package trial

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

const documentsPerStep = 20

// tryData reads back what earlier steps wrote to the present database, and writes more.
func (r *Trial) tryData(ctx context.Context, n int) error {
	key, err := r.target(sdk.OpCreate, r.args(n))
	if err != nil {
		return err
	}
	resource := r.state.last(key)
	// What a deleted database of the same name held went with it, as the workload asked.
	r.written = slices.DeleteFunc(r.written, func(d engine.Record) bool { return resource.Gone || d.Text != resource.UID })
	if _, err := r.t.Database(ctx, r.args(n)); resource.Gone || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return r.addData(ctx, r.args(n), n, resource.UID)
}

func (r *Trial) addData(ctx context.Context, args sdk.Args, n int, uid string) error {
	// Each names the database that it was written to, so that no other's data can pass for it.
	more := make([]engine.Record, documentsPerStep)
	for i := range more {
		more[i] = engine.Record{Text: uid, ID: int64(len(r.written) + i)}
	}
	var found []engine.Record
	if err := sdk.Await(ctx, "the database to answer", 2*patience, func(ctx context.Context) (err error) {
		found, err = r.writeAndRead(ctx, args, more)
		return err
	}); err != nil {
		return err
	}
	r.written = append(r.written, more...)
	r.Record.Documents = len(r.written)
	if lost := slices.DeleteFunc(slices.Clone(r.written), func(d engine.Record) bool { return slices.Contains(found, d) }); len(lost) > 0 {
		loss := sdk.Violation("after step %d, %d of %d documents are lost or changed", n, len(lost), len(r.written))
		r.noteBug(loss.Error())
		r.t.Check(ctx, oracle.DataIntact, "every document is read back", func() (string, error) { return "", loss })
	}
	return nil
}

// writeAndRead may be tried again, since a document that is there twice does no harm.
func (r *Trial) writeAndRead(ctx context.Context, args sdk.Args, more []engine.Record) (found []engine.Record, err error) {
	db, err := r.t.Database(ctx, args)
	if err != nil {
		return nil, err
	}
	e := engines.Of(db)
	if _, err := e.AwaitHealthy(ctx, sdk.Patience); err != nil {
		return nil, err
	}
	err = engine.WithSession(e, engine.Client{Account: db.Application}, func(s engine.Session) (err error) {
		if err = s.Insert(ctx, "explore", more...); err == nil {
			found, err = s.Records(ctx, "explore")
		}
		return err
	})
	return found, err
}
