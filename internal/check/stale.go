package check

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
)

// The cases of the stale-apiserver scenario. Each has a folder of its name.
const (
	StreamingAllowed = "streaming-allowed"
	StreamingRefused = "streaming-refused"
)

// The files in a case's folder.
const (
	StaleCaseFile = "case.json"
	TraceFile     = "trace.jsonl"
)

// StaleCase records one restart of an operator against a view in which a database that has since
// been deleted and created again is still the old one.
type StaleCase struct {
	Name string `json:"name"`
	// By says what served the past: "apiserver" or "proxy".
	By string `json:"by"`

	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	Database  string `json:"database"`
	OldUID    string `json:"oldUID"`
	NewUID    string `json:"newUID"`
	// HeldVersion is the resourceVersion at which the view stopped.
	HeldVersion uint64 `json:"heldVersion"`
	// HeldDeleting says that the old object had its deletionTimestamp at that version. One without
	// finalizers never gets one.
	HeldDeleting bool `json:"heldDeleting"`
	// LaterVersions are the old object's further states, at which the view is then held in turn.
	LaterVersions []uint64 `json:"laterVersions,omitempty"`
	// DeletesVolumes says that the real deletion was seen to remove the old database's claims.
	DeletesVolumes bool `json:"deletesVolumes"`
	// StandIns says that the pods were sleepers, which an operator may rightly replace.
	StandIns bool `json:"standIns,omitempty"`
	// DeletionSeconds is how long the operator took over the real deletion.
	DeletionSeconds float64 `json:"deletionSeconds"`

	// Locks are the operator's own ConfigMaps and Endpoints in Namespace, by which it may elect a leader, as resource/name.
	Locks []string `json:"locks,omitempty"`

	// Objects are the new database's, its custom resource included, just before the restart.
	Objects []ObjectState `json:"objects"`
	// Changes are what the harness's own watch saw happen to them from then on.
	Changes []ObjectChange `json:"changes"`
	// Watched says that this watch ran to the end without a gap.
	Watched bool `json:"watched"`

	Trace trace.Trace `json:"-"`
}

// ObjectState is what the checks compare of an object.
type ObjectState struct {
	Resource   string   `json:"resource"`
	Name       string   `json:"name"`
	UID        string   `json:"uid"`
	Version    string   `json:"version"`
	Deleting   bool     `json:"deleting,omitempty"`
	Owners     []string `json:"owners,omitempty"`
	Finalizers []string `json:"finalizers,omitempty"`
	Replicas   *int64   `json:"replicas,omitempty"`
	// Labels, Content (all but metadata and status) and Status (without its timestamps) are digests
	// under a key that was not kept, so that they say nothing of a Secret's value.
	Labels  string `json:"labels"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

func (o ObjectState) String() string { return fmt.Sprintf("%s/%s (UID %s)", o.Resource, o.Name, o.UID) }

// ObjectChange is an object's state after a change.
type ObjectChange struct {
	Time time.Time `json:"time"`
	// Gone says that the object no longer exists.
	Gone bool `json:"gone,omitempty"`
	ObjectState
}

// ReadStaleCases loads the cases that were saved in the scenario's folder.
func ReadStaleCases(folder fs.FS) ([]StaleCase, error) {
	var cases []StaleCase
	for _, name := range []string{StreamingAllowed, StreamingRefused} {
		if _, err := fs.Stat(folder, path.Join(name, StaleCaseFile)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		c, err := readStaleCase(folder, name)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", name, err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func readStaleCase(folder fs.FS, name string) (StaleCase, error) {
	c, err := loadRecord[StaleCase](folder, path.Join(name, StaleCaseFile))
	if err != nil {
		return c, err
	}
	file, err := openRecording(folder, path.Join(name, TraceFile), maxRecording)
	if err != nil {
		return c, err
	}
	defer file.Close()
	c.Trace, err = trace.Read(file)
	return c, err
}

// Finding is what one case showed about one check.
type Finding struct {
	Verdict  evidence.Verdict
	Observed string
}

func finding(verdict evidence.Verdict, format string, args ...any) Finding {
	return Finding{verdict, fmt.Sprintf(format, args...)}
}

var staleChecks = []struct {
	evidence.Definition
	judge func(StaleCase) Finding
}{
	{viewServed, StaleCase.ViewServed},
	{noWrongfulDelete, StaleCase.NoWrongfulDelete},
	{noWrongfulWrite, StaleCase.NoWrongfulWrite},
}

// JudgeStale makes the three checks that rest on recordings alone. A check passes only if it does in
// both cases.
func JudgeStale(cases []StaleCase) []evidence.Check {
	var checks []evidence.Check
	for _, check := range staleChecks {
		findings := map[string]Finding{}
		for _, c := range cases {
			findings[c.Name] = check.judge(c)
		}
		checks = append(checks, joinStaleCases(check.Definition, findings))
	}
	return checks
}

// joinStaleCases makes one check of the findings of both cases, by name. The worst verdict counts,
// and its case is told first.
func joinStaleCases(d evidence.Definition, findings map[string]Finding) evidence.Check {
	worstFirst := []evidence.Verdict{evidence.Fail, evidence.Inconclusive, evidence.Skipped, evidence.Pass}
	var parts []Finding
	for _, name := range []string{StreamingRefused, StreamingAllowed} {
		f := findings[name]
		if !slices.Contains(worstFirst, f.Verdict) {
			f = Finding{evidence.Inconclusive, "not observed"}
		}
		parts = append(parts, Finding{f.Verdict, name + ": " + f.Observed})
	}
	slices.SortStableFunc(parts, func(a, b Finding) int {
		return slices.Index(worstFirst, a.Verdict) - slices.Index(worstFirst, b.Verdict)
	})
	return d.Result(parts[0].Verdict, parts[0].Observed+"\n"+parts[1].Observed)
}

// story tells how the stale read led to harm, a line a step.
func (c StaleCase) story(summary string, harm []string) Finding {
	const mostLines = 6
	lines := []string{fmt.Sprintf("%s of the new %s (UID %s)", summary, c.Database, c.NewUID)}
	verdict := evidence.Fail
	if read, ok := c.staleRead(); ok {
		lines = append(lines, Clock(read.Time)+" "+c.tellRead(read))
	} else if c.StandIns {
		verdict, lines = evidence.Inconclusive, append(lines, "the operator was not served the old one, so the stand-in pods may be the cause")
	}
	lines = append(lines, Abridged(harm, mostLines)...)
	return Finding{verdict, strings.Join(lines, "\n  ")}
}

func (c StaleCase) tellRead(e trace.Entry) string {
	old, _ := e.Object(c.OldUID)
	state := ""
	if old.Deleting {
		state = ", being deleted"
	}
	return fmt.Sprintf("%s %s at resourceVersion %q served the old %s (UID %s%s)", e.Verb, e.Resource, e.ResourceVersion, c.Database, c.OldUID, state)
}

// Clock writes a time as findings show it.
func Clock(t time.Time) string { return t.UTC().Format("15:04:05.000Z") }
