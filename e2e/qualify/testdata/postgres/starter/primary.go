package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"
)

var errDeposed = errors.New("another member must lead")

// lead is one term as the primary. It ends with the server stopped and the Lease given up.
func (m *member) lead(ctx context.Context, taken time.Time) error {
	held, lose := context.WithCancelCause(context.Background())
	defer lose(nil)
	defer context.AfterFunc(held, func() { m.server.signal(immediateShutdown) })()
	go func() { lose(m.keepLease(held, taken)) }()

	serving, cancel := context.WithCancel(held)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err := m.serve(serving)
	m.ready.Store(false)
	m.led = true
	if held.Err() != nil {
		m.server.stop(immediateShutdown)
		return fmt.Errorf("fenced: %w", context.Cause(held))
	}
	// This sends the rest of the log to the replicas.
	m.server.stop(fastShutdown)
	l, unread := m.api.lease(held)
	if unread != nil || l.Spec.Holder != pod {
		return errors.Join(err, unread)
	}
	l.Spec.Holder = ""
	return errors.Join(err, m.api.update(held, l))
}

// keepLease returns when the server must stop at once.
func (m *member) keepLease(ctx context.Context, renewed time.Time) error {
	for ; ctx.Err() == nil; sleep(ctx, atRest) {
		asked := time.Now()
		deadline := renewed.Add(fenceAfter)
		if planted("unfenced") {
			deadline = asked.Add(fenceAfter)
		}
		bounded, cancel := context.WithDeadline(ctx, deadline)
		err := m.renewLease(bounded)
		cancel()
		switch {
		case err == nil:
			renewed = asked
		case errors.Is(err, errDeposed) || time.Now().After(deadline) && !planted("unfenced"):
			return err
		default:
			log.Print(err)
		}
	}
	return ctx.Err()
}

func (m *member) renewLease(ctx context.Context) error {
	l, err := m.api.lease(ctx)
	if err != nil {
		return err
	}
	if l.Spec.Holder != pod || l.deserted(int(m.size.Load())) {
		return errDeposed
	}
	l.renew()
	return m.api.update(ctx, l)
}

func (m *member) serve(ctx context.Context) error {
	if !hasData() {
		if err := replaceData(ctx, "initdb", "--no-sync", "--wal-segsize=1", "--encoding=UTF8", "--auth=trust", "--username=postgres"); err != nil {
			return err
		}
	}
	if _, err := m.detach(ctx); err != nil {
		return err
	}
	if _, err := m.server.query(ctx, "SELECT pg_promote()"); err != nil {
		return err
	}
	var applied passwords
	for ; ctx.Err() == nil && m.server.running(); sleep(ctx, atRest) {
		err := errors.Join(m.refresh(ctx), m.server.configure(m.wanted.members, ""))
		if err == nil && m.wanted.passwords != applied {
			if err = m.makeAccounts(ctx); err == nil {
				applied = m.wanted.passwords
			}
		}
		if err == nil && !m.ready.Load() {
			err = m.api.route(ctx)
			m.ready.Store(err == nil)
		}
		if err != nil {
			log.Print(err)
		}
	}
	return nil
}

// makeAccounts can be repeated from any point.
func (m *member) makeAccounts(ctx context.Context) error {
	literal := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	p := m.wanted.passwords
	for _, s := range []struct{ unless, statement string }{
		// A failed statement is logged, and these hold passwords.
		{"", "SET log_min_error_statement = panic"},
		{"pg_roles WHERE rolname = 'till'", "CREATE ROLE till LOGIN " + os.Getenv("APPLICATION_ATTRIBUTES")},
		{"pg_database WHERE datname = 'shop'", "CREATE DATABASE shop OWNER till STRATEGY file_copy"},
		{"", "REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC"},
		{"", "ALTER ROLE postgres PASSWORD " + literal(p.admin)},
		{"", "ALTER ROLE till PASSWORD " + literal(p.application)},
		// It comes last, so that a replica copies the rest. pg_rewind reads files, which takes a superuser.
		{"pg_roles WHERE rolname = 'replica'", "CREATE ROLE replica LOGIN SUPERUSER PASSWORD " + literal(os.Getenv("PGPASSWORD"))},
	} {
		if s.unless != "" {
			if found, err := m.server.query(ctx, "SELECT 1 FROM "+s.unless); err != nil {
				return err
			} else if found != nil {
				continue
			}
		}
		if _, err := m.server.query(ctx, s.statement); err != nil {
			return err
		}
	}
	return nil
}
