package evidence

import "cmp"

// The kinds of database that Assay can judge. Where none is named, it is MongoDB.
const (
	EngineMongoDB  = "mongodb"
	EnginePostgres = "postgres"
)

// Engines returns the name of every engine.
func Engines() []string { return []string{EngineMongoDB, EnginePostgres} }

// EngineName returns the run's engine, which is MongoDB if it records none.
func (r Run) EngineName() string { return cmp.Or(r.Engine, EngineMongoDB) }

// The kinds of replication that a profile may promise.
const (
	Synchronous  = "synchronous"
	Asynchronous = "asynchronous"
)

// Promise says what may become of a confirmed write at a failover. The zero value is synchronous.
type Promise struct {
	// Replication is Synchronous or Asynchronous.
	Replication string `json:"replication"`
	// MaxLostWrites is how many confirmed writes one history may lose at failovers, if that is Asynchronous.
	MaxLostWrites int `json:"maxLostWrites,omitempty"`
}

// IsAsynchronous says whether a failover may lose confirmed writes.
func (p Promise) IsAsynchronous() bool { return p.Replication == Asynchronous }

// LostAtFailover names the measurement of the confirmed writes that a scenario's failovers lost under an asynchronous promise.
const LostAtFailover = "confirmed writes lost at a failover"
