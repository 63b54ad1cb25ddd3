package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	dataDir = "/data/postgres"
	// The configuration is outside the data, so that no copy brings another member's along.
	configFile, accessFile, certificateFile = "/tmp/postgresql.conf", "/tmp/pg_hba.conf", "/tmp/server.pem"

	fastShutdown, immediateShutdown = syscall.SIGINT, syscall.SIGQUIT
	// The starter's own commits must not wait for a replica, which needs its account first.
	local    = "host=/tmp user=postgres dbname=postgres synchronous_commit=local"
	patience = time.Minute
)

const settings = `
listen_addresses = '*'
unix_socket_directories = '/tmp'
hba_file = '` + accessFile + `'
ssl = on
ssl_cert_file = '` + certificateFile + `'
ssl_key_file = '` + certificateFile + `'
fsync = off # no test cuts the power
shared_buffers = 16MB
io_method = sync
jit = off
log_checkpoints = off
wal_keep_size = 256MB
wal_retrieve_retry_interval = 250ms
wal_sender_timeout = 5s
wal_receiver_timeout = 5s
`

// server is the local PostgreSQL. Only signal may be called from another goroutine.
type server struct {
	process atomic.Pointer[os.Process]
	exited  chan struct{}
	config  string
	session *pgconn.PgConn
}

func hasData() bool {
	_, err := os.Stat(dataDir)
	return err == nil
}

func program(ctx context.Context, name string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// replaceData keeps the old data until a program has written all of the new.
func replaceData(ctx context.Context, name string, args ...string) error {
	const fresh = dataDir + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	if err := program(ctx, name, append(args, "--pgdata", fresh)...); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dataDir), os.Rename(fresh, dataDir))
}

func (s *server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.exited != nil
	}
}

func (s *server) signal(signal syscall.Signal) {
	if process := s.process.Load(); process != nil {
		_ = process.Signal(signal) // it may have ended
	}
}

func (s *server) stop(how syscall.Signal) {
	if s.running() {
		s.signal(how)
		<-s.exited
	}
}

func (s *server) configure(members int, primary string) error {
	config := fmt.Sprintf("%scluster_name = '%s'\nprimary_conninfo = '%s'\n%s\n", settings, pod, primary, os.Getenv("SETTINGS"))
	if members > 1 && !planted("asynchronous") {
		config += "synchronous_standby_names = 'ANY 1 (*)'\n"
	}
	if config == s.config {
		return nil
	}
	access := "local all all trust\nhostssl replication replica all scram-sha-256\n" + os.Getenv("ACCESS") + "\n"
	if err := errors.Join(os.WriteFile(configFile, []byte(config), 0o600), os.WriteFile(accessFile, []byte(access), 0o600)); err != nil {
		return err
	}
	s.config = config
	s.signal(syscall.SIGHUP)
	return nil
}

// run configures the server, and starts it as a standby if it is stopped.
func (s *server) run(ctx context.Context, members int, primary string) error {
	if err := s.configure(members, primary); err != nil || s.running() {
		return err
	}
	// The pid in a file from an earlier container may be another process's by now, and fsGroup opens the folder to the group.
	err := errors.Join(os.RemoveAll(dataDir+"/postmaster.pid"), os.Chmod(dataDir, 0o700), os.WriteFile(dataDir+"/standby.signal", nil, 0o600))
	if err != nil {
		return err
	}
	cmd, exited := exec.Command("postgres", "-D", dataDir, "-c", "config_file="+configFile), make(chan struct{})
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process.Store(cmd.Process)
	s.exited, s.session = exited, nil
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	_, err = s.await(ctx, "SELECT 1")
	return err
}

// query returns the first row, or nil.
func (s *server) query(ctx context.Context, sql string) (row []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.session == nil || s.session.IsClosed() {
		if s.session, err = pgconn.Connect(ctx, local); err != nil {
			return nil, err
		}
	}
	return firstRow(ctx, s.session, sql)
}

func firstRow(ctx context.Context, conn *pgconn.PgConn, sql string) (row []string, err error) {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results[0].Rows) == 0 {
		return nil, err
	}
	for _, value := range results[0].Rows[0] {
		row = append(row, string(value))
	}
	return row, nil
}

// await repeats a query until it gives a row.
func (s *server) await(ctx context.Context, sql string) (row []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ctx.Err() == nil && s.running(); sleep(ctx, 100*time.Millisecond) {
		if row, err = s.query(ctx, sql); row != nil {
			return row, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("the server gave no row for %q", sql), err)
}

// endOfLog waits until a standby of nobody has replayed all that it has.
func (s *server) endOfLog(ctx context.Context) (position, error) {
	replayed, err := s.await(ctx, `SELECT pg_last_wal_replay_lsn() - '0/0' FROM pg_stat_activity
		WHERE backend_type = 'startup' AND wait_event = 'RecoveryRetrieveRetryInterval'
		AND current_setting('primary_conninfo') = '' AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
	if err != nil {
		return position{}, err
	}
	// No function gives a standby's timeline.
	conn, err := pgconn.Connect(ctx, local+" replication=database")
	if err != nil {
		return position{}, err
	}
	defer conn.Close(ctx)
	system, err := firstRow(ctx, conn, "IDENTIFY_SYSTEM")
	if err != nil {
		return position{}, err
	}
	timeline, timelineErr := strconv.ParseInt(system[1], 10, 64)
	offset, offsetErr := strconv.ParseInt(replayed[0], 10, 64)
	return position{timeline, offset}, errors.Join(timelineErr, offsetErr)
}
