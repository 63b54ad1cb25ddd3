package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// madeQuery says when a data directory was made. Neither the server nor pg_rewind writes to this file or
// this folder again, and a base backup makes both anew. Some backup tools restore the times of files, but not of folders.
const madeQuery = `SELECT pg_is_in_recovery(),
	extract(epoch FROM (pg_stat_file('PG_VERSION')).modification)::bigint || ' ' || extract(epoch FROM (pg_stat_file('pg_twophase')).modification)::bigint`

// ofPrimary ends the mark of a member that takes writes.
const ofPrimary = " primary"

// FileMarks returns when each member's data directory was made, and writes nothing.
func (e Engine) FileMarks(ctx context.Context) (map[string]string, error) {
	found := make([]string, len(e.db.Members))
	if err := e.db.EachMember(func(i int, m sdk.Member) error {
		return e.asAdmin(ctx, m, func(ctx context.Context, conn *pgx.Conn) error {
			var replica bool
			err := conn.QueryRow(ctx, madeQuery).Scan(&replica, &found[i])
			if !replica {
				found[i] += ofPrimary
			}
			return err
		})
	}); err != nil {
		return nil, fmt.Errorf("asking when the data directory was made: %w", err)
	}
	marks := map[string]string{}
	for i, m := range e.db.Members {
		marks[m.Host] = found[i]
	}
	return marks, nil
}

// KeptFiles takes a rewound member to have kept its files. It excuses a primary that has been replaced:
// that may have written what its successor lacks, and a new copy is then one of two ways to rejoin.
func (e Engine) KeptFiles(ctx context.Context, marks map[string]string) ([]string, error) {
	now, err := e.FileMarks(ctx)
	if err != nil {
		return nil, err
	}
	return judgeFiles(e.db.Members, marks, now)
}

func judgeFiles(members []sdk.Member, before, now map[string]string) (excused []string, err error) {
	// A member whose pod has a new name may be any of those that have gone.
	left := maps.Clone(before)
	take := func(m sdk.Member, match func(mark string) bool) bool {
		for _, host := range slices.Sorted(maps.Keys(left)) {
			if (host == m.Host || before[m.Host] == "" && now[host] == "") && match(left[host]) {
				delete(left, host)
				return true
			}
		}
		return false
	}
	copies := slices.DeleteFunc(slices.Clone(members), func(m sdk.Member) bool {
		return take(m, func(mark string) bool {
			return strings.TrimSuffix(mark, ofPrimary) == strings.TrimSuffix(now[m.Host], ofPrimary)
		})
	})
	for _, m := range copies {
		if take(m, func(mark string) bool {
			return strings.HasSuffix(mark, ofPrimary) && !strings.HasSuffix(now[m.Host], ofPrimary)
		}) {
			excused = append(excused, m.Pod)
		} else {
			err = errors.Join(err, sdk.Violation("%s: it lost its data, and has only a copy of another member's: its data directory was made anew", m.Pod))
		}
	}
	return excused, err
}

// Initialized looks for the application's database. A refused login says nothing, since an operator may
// be about to set the password.
func (e Engine) Initialized(ctx context.Context, m sdk.Member) error {
	return e.asAdmin(ctx, m, func(ctx context.Context, conn *pgx.Conn) error {
		var there bool
		if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_catalog.pg_database WHERE datname = $1)", e.db.Name).Scan(&there); err != nil || there {
			return err
		}
		return fmt.Errorf("%w: it has no database %q", engine.ErrBlank, e.db.Name)
	})
}

// Term is the timeline that the primary writes.
func (e Engine) Term(ctx context.Context, primary sdk.Member) (timeline int64, err error) {
	err = e.asAdmin(ctx, primary, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT "+ownTimeline).Scan(&timeline)
	})
	return timeline, err
}

// Started can be later than the container's start, since an operator's agent often restarts the server.
func (e Engine) Started(ctx context.Context, m sdk.Member) (at time.Time, err error) {
	err = e.asAdmin(ctx, m, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT pg_postmaster_start_time()").Scan(&at)
	})
	return at, err
}

// Version reads the number of version 10 or later.
func (e Engine) Version(ctx context.Context, m sdk.Member) (engine.Version, error) {
	var number int
	err := e.asAdmin(ctx, m, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int").Scan(&number)
	})
	return engine.Version{Major: number / 10000, Minor: number % 10000}, err
}

// MixesMajors is false: a new major version needs pg_upgrade, with all members stopped.
func (Engine) MixesMajors() bool { return false }
