// Package pgtest starts real PostgreSQL servers on loopback, and installs PostgreSQL first if the cache
// lacks it. A test that uses it carries the tag e2e, but needs neither root nor a lab.
package pgtest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What every cluster has. The application's account owns the database, and the admin is a superuser.
const (
	ServiceName         = "db-rw.test.svc"
	DatabaseName        = "app"
	ApplicationUser     = "app"
	ApplicationPassword = "the application's password"
	AdminUser           = "postgres"
	AdminPassword       = "the admin's password"
)

// Options shape a cluster. The zero value is one server.
type Options struct {
	Replicas int
	// Synchronous makes a commit wait for any one replica.
	Synchronous bool
	// Settings are more lines for postgresql.conf.
	Settings []string
	// Access replaces the lines of pg_hba.conf for clients, which by default demand TLS and a password.
	Access []string
}

// Cluster is a primary and its replicas, each at an address of its own and all on one port.
type Cluster struct {
	// Servers starts with the first primary.
	Servers []*Server
	Port    int
	// CA is the PEM certificate that signed the servers', which are valid for ServiceName alone.
	CA []byte

	t       testing.TB
	dir     string
	network string
	options Options
	service service
	// ips is read by clients while a server is added.
	ips atomic.Pointer[map[string]string]

	authority authority
	renewals  int
}

// Start returns a cluster whose replicas all stream and have the accounts. It ends with the test.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	// A test's own folder can have too long a name for a socket.
	dir, err := os.MkdirTemp("", "pgtest-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	c := &Cluster{t: t, dir: dir, options: options, network: fmt.Sprintf("127.%d.%d.", 1+rand.N(250), rand.N(250))}
	c.Port = freePort(t, c.network+"1")
	c.authority, c.CA = newAuthority(t)
	c.Renew()
	require.NoError(t, give(dir))

	primary := c.add()
	primary.Start()
	c.Route(primary)
	primary.psql("postgres",
		fmt.Sprintf("ALTER ROLE %s PASSWORD $$%s$$", AdminUser, AdminPassword),
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD $$%s$$", ApplicationUser, ApplicationPassword),
		fmt.Sprintf("CREATE DATABASE %s OWNER %s STRATEGY file_copy", DatabaseName, ApplicationUser))
	for range options.Replicas {
		c.AddReplica(primary)
	}
	if options.Synchronous {
		primary.Set("synchronous_standby_names", "ANY 1 (*)")
		primary.Await("SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'quorum'")
	}
	return c
}

// AddReplica starts one more server, and waits until it has caught up with the one that it follows.
func (c *Cluster) AddReplica(of *Server) *Server {
	c.t.Helper()
	s := c.add()
	s.Follow(of)
	return s
}

// AgeFiles makes the servers' files older than any copy, as they are in a cluster.
func (c *Cluster) AgeFiles() {
	for _, s := range c.Servers {
		require.NoError(c.t, os.Chtimes(filepath.Join(s.Dir, "PG_VERSION"), time.Time{}, time.Now().Add(-time.Minute)))
	}
}

func (c *Cluster) add() *Server {
	n := len(c.Servers)
	name := fmt.Sprintf("db-%d", n)
	s := &Server{Name: name, IP: fmt.Sprint(c.network, n+1), Dir: filepath.Join(c.dir, name), cluster: c, t: c.t}
	copyTemplate(c.t, s.Dir)
	require.NoError(c.t, os.Mkdir(s.socketDir(), 0o700))
	c.Servers = append(c.Servers, s)
	ips := map[string]string{}
	for _, s := range c.Servers {
		ips[s.Name] = s.IP
	}
	c.ips.Store(&ips)
	c.t.Cleanup(s.finish)
	return s
}

func freePort(t testing.TB, ip string) int {
	listener, err := net.Listen("tcp", ip+":0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
