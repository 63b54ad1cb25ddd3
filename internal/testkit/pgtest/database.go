package pgtest

import (
	"net"
	"strconv"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/sdk"
)

// Database returns the cluster as a scenario finds it, with a member for each of its present servers.
func (c *Cluster) Database() *sdk.Database {
	db := &sdk.Database{
		Engine: evidence.EnginePostgres, Name: DatabaseName, Service: c.Service(), CA: c.CA, Dialer: c,
		Application: sdk.Account{Username: ApplicationUser, Password: ApplicationPassword},
		Admin:       sdk.Account{Username: AdminUser, Password: AdminPassword},
		PodIPs:      func() map[string]string { return *c.ips.Load() },
	}
	for _, s := range c.Servers {
		db.Members = append(db.Members, sdk.Member{Host: net.JoinHostPort(s.Name, strconv.Itoa(c.Port)), Pod: s.Name})
	}
	return db
}
