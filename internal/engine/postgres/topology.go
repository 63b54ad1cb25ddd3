package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// view is what one member says of its place in replication.
type view struct {
	Replica bool
	// System is the same for all copies of one database. Timeline is the one that the member writes, or
	// streams from another, and 0 for a replica that does not stream.
	System, Timeline int64
	// Followers is how many stream from it.
	Followers int
}

// ownTimeline is a primary's. Its control file has a new one only after the next checkpoint.
const ownTimeline = "('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int"

const viewQuery = `SELECT pg_is_in_recovery(), (SELECT system_identifier FROM pg_control_system()),
	CASE WHEN pg_is_in_recovery() THEN coalesce((SELECT received_tli FROM pg_stat_wal_receiver WHERE status = 'streaming'), 0)
	ELSE ` + ownTimeline + ` END,
	(SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming')`

// AwaitHealthy waits until one member is the primary, and every other streams its timeline.
func (e Engine) AwaitHealthy(ctx context.Context, within time.Duration) (primary sdk.Member, err error) {
	err = sdk.Await(ctx, "the members to agree", within, func(ctx context.Context) error {
		views := make([]view, len(e.db.Members))
		if err := e.db.EachMember(func(i int, m sdk.Member) error {
			return e.asAdmin(ctx, m, func(ctx context.Context, conn *pgx.Conn) error {
				v := &views[i]
				return conn.QueryRow(ctx, viewQuery).Scan(&v.Replica, &v.System, &v.Timeline, &v.Followers)
			})
		}); err != nil {
			return err
		}
		primary, err = agreedPrimary(e.db.Members, views)
		return err
	})
	return primary, err
}

// agreedPrimary lets a replica stream from another, and a backup tool stream beside them.
func agreedPrimary(members []sdk.Member, views []view) (sdk.Member, error) {
	var primaries []sdk.Member
	var own view
	followers := 0
	for i, v := range views {
		if followers += v.Followers; !v.Replica {
			primaries, own = append(primaries, members[i]), v
		}
	}
	if len(primaries) != 1 {
		return sdk.Member{}, fmt.Errorf("%d primaries %v", len(primaries), sdk.PodNames(primaries))
	}
	for i, v := range views {
		switch pod := members[i].Pod; {
		case v.System != own.System:
			return sdk.Member{}, fmt.Errorf("%s is a copy of another database than %s", pod, primaries[0].Pod)
		case v.Timeline == 0:
			return sdk.Member{}, fmt.Errorf("%s does not stream from a primary", pod)
		case v.Timeline != own.Timeline:
			return sdk.Member{}, fmt.Errorf("%s is on timeline %d, and the primary %s on %d", pod, v.Timeline, primaries[0].Pod, own.Timeline)
		}
	}
	if replicas := len(members) - 1; followers < replicas || replicas > 0 && own.Followers == 0 {
		return sdk.Member{}, fmt.Errorf("%d of %d replicas stream from a member, %d of them from the primary %s", followers, replicas, own.Followers, primaries[0].Pod)
	}
	return primaries[0], nil
}

// Standing does as pg_isready does: a server that turns a login down for its name or password accepts connections.
func (e Engine) Standing(ctx context.Context, m sdk.Member, ip string) (engine.Standing, error) {
	_, port, _ := net.SplitHostPort(m.Host)
	address := net.JoinHostPort(ip, port)
	config, err := e.config(engine.Client{Host: address, Account: sdk.Account{Username: cmp.Or(e.userOf(e.db.Application), "assay")}}, adminDatabase)
	if err != nil {
		return engine.Standing{}, err
	}
	config.ConnConfig.TLSConfig.InsecureSkipVerify = true
	conn, err := pgx.ConnectConfig(dialling(ctx), config.ConnConfig)
	switch {
	case err == nil:
		return engine.Standing{Serves: true}, conn.Close(ctx)
	case hasCode(err, codeInvalidPassword, codeInvalidAuthorization, codeInsufficientPrivilege, codeUnknownDatabase):
		return engine.Standing{Serves: true}, nil
	case hasCode(err, codeCannotConnectNow), engine.NotListening(err, address):
		return engine.Standing{}, nil
	}
	return engine.Standing{}, err
}

// AwaitMissed waits until a replica has not reported, for some seconds, a position that the primary has passed.
// The primary drops it only after wal_sender_timeout, which is a minute by default.
func (e Engine) AwaitMissed(ctx context.Context, primary, replica sdk.Member, within time.Duration) error {
	const query = `SELECT coalesce(host(client_addr), '') FROM pg_stat_replication
		WHERE flush_lsn >= pg_current_wal_flush_lsn() OR reply_time > now() - interval '5 seconds'`
	return sdk.Await(ctx, primary.Pod+" to miss "+replica.Pod, within, func(ctx context.Context) error {
		return e.asAdmin(ctx, primary, func(ctx context.Context, conn *pgx.Conn) error {
			followers, err := rowsOf(ctx, conn, pgx.RowTo[string], query)
			if err != nil {
				return err
			}
			ips := e.db.PodIPs()
			// Behind a proxy or a NAT no follower has a member's address, and only their number tells.
			known := slices.ContainsFunc(e.db.Members, func(m sdk.Member) bool { return ips[m.Pod] != "" && slices.Contains(followers, ips[m.Pod]) })
			if known && slices.Contains(followers, ips[replica.Pod]) || !known && len(followers) >= len(e.db.Members)-1 {
				return errors.New("it still follows")
			}
			return nil
		})
	})
}

// FailoverPatience allows for an operator that waits for probes to fail, or for a lease to run out.
func (Engine) FailoverPatience() time.Duration { return 2 * time.Minute }

// Voting is nil, since PostgreSQL elects nobody.
func (Engine) Voting() engine.Voting { return nil }
