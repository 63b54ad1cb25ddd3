package evidencetest

import (
	"net/http"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/subject/declaration"
)

// keptRules has, by file name, a recording that passes each rule.
var keptRules = map[string]any{
	check.MembersFile:   check.Members{MaxWriteOutage: check.DefaultMaxWriteOutage},
	check.ExposuresFile: check.Exposures{Secrets: 3, Objects: 20},
	check.RestFile:      check.Rest{Operators: []check.OperatorRest{{Proof: "was ready", Restarted: true, Periods: make([][]check.Writes, 2)}}},
	check.LeftoversFile: check.Leftovers{Looks: []check.Look{{Kinds: 60, Databases: []check.DeletedDatabase{{Name: "db", UID: "1", Made: 12}}}}},
}

// history has a write and a read each second. The primary is paused from 10 s to 20 s, and db-1
// confirms the write of 10 s at 14 s.
func history(started time.Time) check.History {
	h := check.History{
		Started: started,
		Faults:  []check.FaultWindow{{Kind: "pause", Target: "db-0", Start: 10 * time.Second, End: 20 * time.Second}},
		Final:   []check.MemberState{{Member: "db-1.db:27017", Lists: map[int64][]int64{}}},
	}
	for n := range int64(30) {
		start, latency, member := time.Duration(n)*time.Second+time.Millisecond, 5*time.Millisecond, "db-0.db:27017"
		if n >= 10 {
			member = "db-1.db:27017"
		}
		if n == 10 {
			latency = 4 * time.Second
		} else if n > 10 && n <= 14 {
			continue
		}
		end := start + latency
		h.Operations = append(h.Operations,
			check.Operation{Kind: check.OpWrite, Key: n, Value: n + 1, Start: start, End: end, Outcome: check.Confirmed, Member: member},
			check.Operation{Kind: check.OpRead, Key: n, Seen: []int64{n + 1}, Start: end + 1, End: end + time.Millisecond, Outcome: check.Confirmed, Member: member})
		h.Final[0].Lists[n] = []int64{n + 1}
	}
	return h
}

// LoseWrite is an edit that takes the last confirmed write from the final member.
func LoseWrite(h *check.History) { delete(h.Final[0].Lists, 29) }

// wrongfulDelete is an operator that is served the old database, and deletes the new one's claim.
func wrongfulDelete(started time.Time) check.StaleCase {
	const databases, claims = "mongodbs.db.example", "persistentvolumeclaims"
	c := check.StaleCase{
		Name: check.StreamingRefused, By: "proxy", Resource: databases, Namespace: "test", Database: "db",
		OldUID: "old-uid", NewUID: "new-uid", HeldVersion: 7, HeldDeleting: true,
		Objects: []check.ObjectState{{Resource: databases, Name: "db", UID: "new-uid"}, {Resource: claims, Name: "data-db-0", UID: "claim-uid"}},
		Trace: trace.Trace{
			{Mark: trace.MarkStart},
			{Mark: trace.MarkHold},
			{Request: trace.Request{Verb: trace.List, Resource: databases, ResourceVersion: "0"}, Code: http.StatusOK, Objects: []trace.Object{{Name: "db", UID: "old-uid", Deleting: true}}},
			{Request: trace.Request{Verb: trace.Delete, Resource: claims, Namespace: "test", Name: "data-db-0"}, Code: http.StatusOK},
			{Mark: trace.MarkRelease},
			{Mark: trace.MarkEnd},
		},
	}
	for i := range c.Trace {
		c.Trace[i].Seq, c.Trace[i].Time = uint64(i+1), started.Add(time.Duration(i)*time.Second)
	}
	return c
}

// LoseAtFailover is an edit that takes the old primary's last two writes from the final member.
func LoseAtFailover(h *check.History) {
	delete(h.Final[0].Lists, 8)
	delete(h.Final[0].Lists, 9)
}

// Postgres is an edit that gives a run that engine, with synchronous replication.
func Postgres(r *evidence.Run) {
	r.Engine, r.Promise = evidence.EnginePostgres, evidence.Promise{Replication: evidence.Synchronous}
}

// Asynchronous is Postgres with a limit on lost writes.
func Asynchronous(limit int) func(*evidence.Run) {
	return func(r *evidence.Run) {
		r.Engine, r.Promise = evidence.EnginePostgres, evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: limit}
		r.Declarations = []evidence.Declaration{{Name: declaration.Asynchronous, Checks: []string{}}}
	}
}
