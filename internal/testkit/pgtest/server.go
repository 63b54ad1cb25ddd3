package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// Server is one member. Its methods fail the test when they cannot do as asked.
type Server struct {
	// Name stands for its pod's, and is its application_name as a replica.
	Name, IP string
	// Dir is its data directory.
	Dir string

	t       testing.TB
	cluster *Cluster
	process *exec.Cmd
	exited  chan struct{}
}

// Address returns its IP and port.
func (s *Server) Address() string { return net.JoinHostPort(s.IP, strconv.Itoa(s.cluster.Port)) }

// Start starts a stopped server, and waits until it takes connections.
func (s *Server) Start() {
	s.t.Helper()
	c := s.cluster
	s.write("postgresql.conf", slices.Concat([]string{
		fmt.Sprintf("listen_addresses = '%s'", s.IP), fmt.Sprint("port = ", c.Port), fmt.Sprintf("cluster_name = '%s'", s.Name),
		fmt.Sprintf("unix_socket_directories = '%s'", s.socketDir()),
		"ssl = on", "ssl_cert_file = '../tls.crt'", "ssl_key_file = '../tls.key'",
		"fsync = off", "shared_buffers = 16MB", "io_method = sync", "jit = off",
		"wal_keep_size = 1GB", "wal_retrieve_retry_interval = 100ms",
	}, c.options.Settings)...)
	access := c.options.Access
	if access == nil {
		access = []string{"hostssl all all all scram-sha-256"}
	}
	s.write("pg_hba.conf", slices.Concat([]string{"local all all trust", "local replication all trust"}, access)...)

	require.NoError(s.t, errors.Join(give(s.Dir), give(s.socketDir())))

	log, err := os.OpenFile(s.Dir+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	process, exited := Command(s.t, "postgres", "-D", s.Dir), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	require.NoError(s.t, process.Start())
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	s.Await("SELECT true")
}

// Stop shuts the server down cleanly, without waiting for its clients.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server at once, so that it must recover when it starts.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	s.Resume()
	_ = s.process.Process.Signal(signal)
	<-s.exited
	s.process = nil
}

func (s *Server) finish() {
	s.Crash()
	if s.t.Failed() {
		log, _ := os.ReadFile(s.Dir + ".log")
		s.t.Logf("the end of %s's log:\n%s", s.Name, log[max(0, len(log)-2000):])
	}
}

// Pause freezes the server's processes. Its connections stay open, and get no answer.
func (s *Server) Pause() { s.signalAll(syscall.SIGSTOP) }

// Resume undoes Pause.
func (s *Server) Resume() { s.signalAll(syscall.SIGCONT) }

// signalAll looks the children up, since each leads a session of its own.
func (s *Server) signalAll(signal syscall.Signal) {
	if s.process.Process.Signal(signal) != nil {
		return
	}
	parent := strconv.Itoa(s.process.Process.Pid)
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && len(afterName) > 1 && afterName[1] == parent {
			_ = syscall.Kill(pid, signal)
		}
	}
}

// Promote makes a replica a primary. It leaves the old primary, the other replicas and the Service alone.
func (s *Server) Promote() {
	s.t.Helper()
	require.Equal(s.t, "t", s.SQL("SELECT pg_promote()"))
}

// Follow restarts the server as a replica of another, and waits until it has caught up. A server whose
// history has diverged from the other's needs Rewind first.
func (s *Server) Follow(other *Server) {
	s.t.Helper()
	s.Stop()
	s.write("standby.signal")
	s.write("postgresql.auto.conf", fmt.Sprintf("primary_conninfo = '%s'", other.local()))
	s.Start()
	s.Await("SELECT status = 'streaming' FROM pg_stat_wal_receiver")
	s.CatchUp(other)
}

// Rewind stops the server, and discards what it has and a primary has not.
func (s *Server) Rewind(to *Server) {
	s.t.Helper()
	s.Stop()
	to.SQL("CHECKPOINT")
	output, err := Command(s.t, "pg_rewind", "--no-sync", "-D", s.Dir, "--source-server", to.local()+" dbname=postgres").CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// Clone stops the server, and replaces its files with a base backup of another.
func (s *Server) Clone(of *Server) {
	s.t.Helper()
	s.Crash()
	require.NoError(s.t, os.RemoveAll(s.Dir))
	output, err := Command(s.t, "pg_basebackup", "--no-sync", "--checkpoint=fast", "-D", s.Dir, "-d", of.local()).CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// CatchUp waits until a replica has replayed all that a primary has now.
func (s *Server) CatchUp(with *Server) {
	s.t.Helper()
	s.Await(fmt.Sprintf("SELECT pg_last_wal_replay_lsn() >= '%s'", with.SQL("SELECT pg_current_wal_flush_lsn()")))
}

// Set changes a setting that needs no restart, and waits until new sessions have it.
func (s *Server) Set(name, value string) {
	s.t.Helper()
	loaded := s.psql("postgres", "SELECT pg_conf_load_time()")
	s.psql("postgres", fmt.Sprintf("ALTER SYSTEM SET %s = $$%s$$", name, value), "SELECT pg_reload_conf()")
	s.Await(fmt.Sprintf("SELECT pg_conf_load_time() > '%s'", loaded))
}

// SQL runs statements as the admin in the application's database, and returns their rows as psql
// prints them unaligned, such as "1|t".
func (s *Server) SQL(statements ...string) string {
	s.t.Helper()
	return s.psql(DatabaseName, statements...)
}

// Await repeats a query in the database postgres until it gives true.
func (s *Server) Await(query string) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		output, err := s.try("postgres", query)
		if err == nil && output == "t" {
			return
		}
		select {
		case <-s.exited:
			require.FailNow(s.t, s.Name+" is not running")
		default:
			require.True(s.t, time.Now().Before(deadline), "%s on %s: %s", query, s.Name, output)
		}
	}
}

func (s *Server) psql(database string, statements ...string) string {
	s.t.Helper()
	output, err := s.try(database, statements...)
	require.NoError(s.t, err, "%s: %s", s.Name, output)
	return output
}

func (s *Server) try(database string, statements ...string) (string, error) {
	args := []string{"-XAtq", "-v", "ON_ERROR_STOP=1", s.local() + " client_encoding=UTF8 dbname=" + database}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	output, err := Command(s.t, "psql", args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// local connects through the server's socket, whatever Options.Access says.
func (s *Server) local() string {
	return fmt.Sprintf("host=%s port=%d user=%s", s.socketDir(), s.cluster.Port, AdminUser)
}

func (s *Server) write(file string, lines ...string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.Dir, file), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// socketDir is outside the data directory, in which pg_rewind cannot cope with a socket.
func (s *Server) socketDir() string { return s.Dir + ".socket" }
