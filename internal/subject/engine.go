package subject

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject/declaration"
)

const postgresPort = 5432

var engineTitles = map[string]string{evidence.EngineMongoDB: "MongoDB", evidence.EnginePostgres: "PostgreSQL"}

// EngineName returns the profile's engine, or else the default.
func (p Profile) EngineName() string { return cmp.Or(p.Engine, evidence.EngineMongoDB) }

// Promise returns what the profile says may become of a confirmed write. MongoDB has no choice, and so names none.
func (p Profile) Promise() evidence.Promise {
	switch {
	case p.MaxLostWrites != nil:
		return evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: *p.MaxLostWrites}
	case p.EngineName() == evidence.EngineMongoDB:
		return evidence.Promise{}
	}
	return evidence.Promise{Replication: evidence.Synchronous}
}

// MemberPort returns the port of a member that has no database.host.
func (d Database) MemberPort() int { return cmp.Or(d.Port, postgresPort) }

func (v *validator) engine() {
	if engineTitles[v.EngineName()] == "" {
		v.note("engine", fmt.Errorf("%q is not %s", v.Engine, strings.Join(evidence.Engines(), " or ")))
	}
	switch _, asynchronous := v.Declares[declaration.Asynchronous]; {
	case asynchronous && v.EngineName() == evidence.EngineMongoDB:
		v.note("declares."+declaration.Asynchronous, errors.New("is not for MongoDB, whose clients ask for majority writes"))
	case asynchronous && v.MaxLostWrites == nil:
		v.note("maxLostWrites", errors.New("is required with the declaration "+declaration.Asynchronous))
	case !asynchronous && v.MaxLostWrites != nil:
		v.note("maxLostWrites", errors.New("needs the declaration "+declaration.Asynchronous))
	case asynchronous && *v.MaxLostWrites < 0:
		v.note("maxLostWrites", errors.New("cannot be negative"))
	}
}

// addresses checks the fields by which each engine's clients find the members.
func (v *validator) addresses() {
	db := v.Database
	v.onlyFor(evidence.EngineMongoDB, "database.host", db.Host, v.memberTemplate)
	v.onlyFor(evidence.EngineMongoDB, "database.replicaSet", db.ReplicaSet, v.template)
	v.onlyFor(evidence.EnginePostgres, "database.service", db.Service, func(place string, t Template) {
		v.template(place, t)
		if address, err := v.Render(t, v.sample); err == nil && address != "" {
			if host, port, _ := net.SplitHostPort(address); host == "" || port == "" {
				v.note(place, fmt.Errorf("%q is not a host and a port, such as db-rw.namespace.svc:5432", address))
			}
		}
	})
	if db.Port != 0 && v.EngineName() == evidence.EngineMongoDB {
		v.note("database.port", errors.New("is only for the engine postgres; give the port in database.host"))
	} else if db.Port < 0 || db.Port > math.MaxUint16 {
		v.note("database.port", fmt.Errorf("%d is no port", db.Port))
	}
}

// onlyFor checks a field that one engine requires, and refuses it for any other.
func (v *validator) onlyFor(engine, place string, t Template, check func(place string, t Template)) {
	switch name := v.EngineName(); {
	case name == engine:
		check(place, t)
	case t != "" && engineTitles[name] != "":
		v.note(place, fmt.Errorf("is only for the engine %s, and the profile's engine is %s", engine, name))
	}
}
