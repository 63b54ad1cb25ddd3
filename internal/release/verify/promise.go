package verify

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/subject/declaration"
)

// inherited returns the nearest profile's value of a key, and that profile. It is false if none that can be read gives one.
func inherited[T any](copies []profileCopy, key func(profileCopy) yaml.Node) (value T, file string, ok bool) {
	for _, c := range copies {
		if node := key(c); !node.IsZero() {
			ok = node.Decode(&value) == nil
			return value, c.path, ok
		}
	}
	return value, "", false
}

// checkPromise holds the engine and the promise in run.json to its declarations and to the saved profile.
func (r *Result) checkPromise(copies []profileCopy) {
	promise, engine := r.Run.Promise, r.Run.EngineName()
	asynchronous := promise.IsAsynchronous()
	declared := slices.ContainsFunc(r.Run.Declarations, func(d evidence.Declaration) bool { return d.Name == declaration.Asynchronous })
	switch {
	case asynchronous != declared:
		r.damaged("run.json", "has the promise %q, which does not fit its declarations", promise.Replication)
	case engine == evidence.EngineMongoDB && promise == evidence.Promise{}:
	case engine == evidence.EngineMongoDB, promise.MaxLostWrites < 0, !asynchronous && promise != evidence.Promise{Replication: evidence.Synchronous}:
		r.damaged("run.json", "has the promise %q with the limit %d, which no profile of the engine %s can make", promise.Replication, promise.MaxLostWrites, engine)
	}
	if named, file, ok := inherited[string](copies, func(c profileCopy) yaml.Node { return c.Engine }); ok && cmp.Or(named, evidence.EngineMongoDB) != engine {
		r.damaged("run.json", "has the engine %s, but %s has %s", engine, file, cmp.Or(named, evidence.EngineMongoDB))
	}
	if limit, file, ok := inherited[int](copies, func(c profileCopy) yaml.Node { return c.MaxLostWrites }); ok && limit != promise.MaxLostWrites {
		r.damaged("run.json", "lets failovers lose %d confirmed writes, but %s allows %d", promise.MaxLostWrites, file, limit)
	}
}

// checkHistory holds a scenario's history to the run's promise, and the losses that it reports to the history.
func (r *Result) checkHistory(s evidence.Scenario, h check.History) {
	want := r.Run.Promise
	if !want.IsAsynchronous() {
		want = evidence.Promise{}
	}
	if h.Promise != want {
		r.damaged(path.Join(s.Scenario, check.HistoryFile), "was judged by another promise than that of run.json: %s replication with the limit %d",
			cmp.Or(h.Promise.Replication, evidence.Synchronous), h.Promise.MaxLostWrites)
	}
	// Other checkers may count otherwise, and where that changes a verdict it shows as a disagreement.
	reported := slices.DeleteFunc(slices.Clone(s.Measurements), func(m evidence.Measurement) bool { return m.Name != evidence.LostAtFailover })
	if r.Run.Harness.Checkers == check.Version() && want.Replication != "" && !slices.Equal(reported, check.LossFigures(h)) {
		r.damaged(s.Scenario+".evidence.json", "does not report the %d %s that its history shows", len(h.LostAtFailover()), evidence.LostAtFailover)
	}
}

// historyOf reads a scenario's history at most once.
func historyOf(folder fs.FS) func() (check.History, error) {
	return sync.OnceValues(func() (check.History, error) { return check.LoadHistory(folder) })
}
