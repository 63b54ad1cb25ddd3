package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// segmentName is a timeline and a position. Archivers add their own endings to it.
var segmentName = regexp.MustCompile(`(^|/)[0-9A-F]{24}[^/]*$`)

// Archive is that of the write-ahead log.
func (e Engine) Archive() engine.Archive { return archive{dataset{e: e}} }

type archive struct{ primary dataset }

func (archive) Segments() *regexp.Regexp { return segmentName }

// AwaitArchived ends the present segment, which would otherwise stay on the server until it is full.
func (a archive) AwaitArchived(ctx context.Context) error {
	ask := func(ctx context.Context, answer any, query string, args ...any) error {
		return a.primary.in(ctx, adminDatabase, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, query, args...).Scan(answer)
		})
	}
	var last string
	if err := ask(ctx, &last, "SELECT pg_walfile_name(pg_switch_wal() - 1) WHERE current_setting('archive_mode') <> 'off'"); errors.Is(err, pgx.ErrNoRows) {
		return errors.New("the primary archives nothing: its archive_mode is off")
	} else if err != nil {
		return err
	}
	return sdk.Await(ctx, "the segment "+last+" to be archived", a.primary.e.FailoverPatience(), func(ctx context.Context) error {
		var waiting int
		err := ask(ctx, &waiting, `SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready' AND left(name, 24) <= $1 COLLATE "C"`, last)
		if err == nil && waiting > 0 {
			err = fmt.Errorf("%d segments wait for the archiver", waiting)
		}
		return err
	})
}
