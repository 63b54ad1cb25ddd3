package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A replica that receives nothing says so after complainAfter, and takes a new copy after copyAfter.
const complainAfter, copyAfter = 3 * time.Second, 30 * time.Second

// follow keeps the server streaming from the holder of the Lease.
func (m *member) follow(ctx context.Context, l *lease) error {
	if m.led && planted("no-rejoin") {
		return nil
	}
	primary := fmt.Sprintf("host=%s user=replica dbname=postgres sslmode=require connect_timeout=3", l.election.Address)
	if m.term != l.Spec.Term || time.Since(m.streamed) > copyAfter && m.server.running() {
		m.ready.Store(false)
		if err := m.join(ctx, primary, l.election.From, m.term == l.Spec.Term && l.election.CutOff[pod]); err != nil {
			return err
		}
		m.term, m.streamed = l.Spec.Term, time.Now()
	}
	if err := m.server.run(ctx, m.wanted.members, primary); err != nil {
		m.ready.Store(false)
		return err
	}
	streaming, err := m.server.query(ctx, "SELECT 1 FROM pg_stat_wal_receiver WHERE status = 'streaming'")
	m.ready.Store(streaming != nil)
	if streaming != nil {
		m.streamed = time.Now()
	}
	cutOff := time.Since(m.streamed) > complainAfter
	if err != nil || cutOff == l.election.CutOff[pod] {
		return err
	}
	l.election.CutOff[pod] = cutOff
	return m.api.update(ctx, l)
}

// join leaves data that can follow a primary which was elected at from. It changes none while that
// primary is out of reach.
func (m *member) join(ctx context.Context, primary string, from position, anew bool) error {
	if err := writable(ctx, primary); err != nil {
		return err
	}
	if hasData() && !anew {
		at, err := m.detach(ctx)
		if err != nil {
			return err
		}
		if at.Timeline > from.Timeline || at.Timeline == from.Timeline && at.Offset <= from.Offset {
			return nil
		}
		log.Printf("rewinding from %v, since the primary was elected at %v", at, from)
		m.server.stop(fastShutdown)
		if err = program(ctx, "pg_rewind", "--no-sync", "--target-pgdata", dataDir, "--source-server", primary); err == nil {
			return nil
		}
		log.Print(err)
	}
	m.server.stop(immediateShutdown)
	return replaceData(ctx, "pg_basebackup", "--no-sync", "--no-manifest", "--checkpoint=fast", "--dbname", primary)
}

func writable(ctx context.Context, primary string) error {
	conn, err := pgconn.Connect(ctx, primary+" target_session_attrs=primary")
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
