package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
)

// RestFile is the name, inside a scenario's folder, of what its operators did with nothing asked of them.
const RestFile = "rest.json"

// An operator is watched in periods. The first is for its start-up, and the first later one in which it is calm ends the watch.
const (
	RestPeriod = 5 * time.Second
	// mostRestPeriods is how many may pass without calm.
	mostRestPeriods = 4
	// mostHeartbeats is how often an object's status or metadata may change in a calm period.
	mostHeartbeats = 3
)

var atRest = evidence.Definition{
	ID:       "operator.at-rest",
	Suite:    2,
	Expected: "with nothing asked, a restarted operator restarts no member and stops writing",
	Manual: "When the scenario's own steps are over, Assay restarts the operator, and watches for 10 s from when the new one holds the leader's " +
		"lease, or is ready if it has none. No member restarts, and the members' pod template stays the same. After 5 s for its start-up, the " +
		"operator is calm for 5 s: it creates nothing, changes no spec or data, and changes no object's status or metadata more than 3 " +
		"times. If it is not calm, it gets two more such periods. Leases, Events and the work of a backup plan do not count. Assay does not " +
		"see a request that is refused or changes nothing, a change inside the database, or anything that comes later or less often " +
		"than this window shows. The check is inconclusive if the members were not all ready beforehand. If the scenario has deleted " +
		"its namespace, the operator is watched without a restart.",
	Recording: RestFile,
}

// Rest is the record of a scenario's operators, one for each fixture.
type Rest struct {
	Operators []OperatorRest `json:"operators,omitempty"`
}

// OperatorRest is what one operator did with nothing asked of it.
type OperatorRest struct {
	Namespace string `json:"namespace"`
	// Proof shows that it ran while it was watched, and Restarted says that it was a new one.
	Proof     string       `json:"proof,omitempty"`
	Restarted bool         `json:"restarted,omitempty"`
	Members   []RestMember `json:"members,omitempty"`
	// Templates name the members' controllers whose pod template changed.
	Templates []string `json:"templates,omitempty"`
	// Periods has the writes of each period that was watched to its end.
	Periods [][]Writes `json:"periods,omitempty"`
	// Sick is why the cluster or the host may have ended a container.
	Sick string `json:"sick,omitempty"`
	// Gaps say what could not be watched.
	Gaps []string `json:"gaps,omitempty"`
}

// RestMember is a pod of a database that was ready before the operator's restart.
type RestMember struct {
	Pod     string `json:"pod"`
	Deleted bool   `json:"deleted,omitempty"`
	// Restarts is how often its containers have started again since then.
	Restarts int `json:"restarts,omitempty"`
}

// Writes counts the operator's changes to one object in one period.
type Writes struct {
	Object string `json:"object"`
	Count  int    `json:"count"`
	// Content says that one of them created it, or changed more than its status and metadata.
	Content bool `json:"content,omitempty"`
}

func (w Writes) restless() bool { return w.Content || w.Count > mostHeartbeats }

func (r OperatorRest) calm() bool {
	return len(r.Periods) > 1 && !slices.ContainsFunc(r.Periods[len(r.Periods)-1], Writes.restless)
}

// Over says whether the operator has been watched for long enough.
func (r OperatorRest) Over() bool { return r.calm() || len(r.Periods) >= mostRestPeriods }

func (r OperatorRest) judge(f *findings) {
	f.doubts = append(f.doubts, r.Gaps...)
	for _, m := range r.Members {
		switch {
		case m.Deleted:
			f.violations = append(f.violations, fmt.Sprintf("the pod %s was deleted after the operator's restart, with nothing asked", m.Pod))
		case m.Restarts > 0 && r.Sick != "":
			f.doubts = append(f.doubts, fmt.Sprintf("a container of %s restarted, but %s", m.Pod, r.Sick))
		case m.Restarts > 0:
			f.violations = append(f.violations, fmt.Sprintf("a container of %s restarted after the operator did, with nothing asked", m.Pod))
		}
	}
	for _, controller := range r.Templates {
		f.violations = append(f.violations, fmt.Sprintf("the pod template of %s changed with nothing asked, which restarts its members", controller))
	}
	switch {
	case r.Proof == "" || !r.Over():
		if len(r.Gaps) == 0 {
			f.doubts = append(f.doubts, "the operator of "+r.Namespace+" was not seen to run for long enough")
		}
	case !r.calm():
		for _, w := range r.Periods[len(r.Periods)-1] {
			if w.restless() {
				f.violations = append(f.violations, fmt.Sprintf("after %s with nothing asked, the operator keeps writing: %s in the last %s, to %s",
					r.watched(), count(w.Count, "write"), RestPeriod, w.Object))
			}
		}
	}
}

func (r OperatorRest) watched() time.Duration { return time.Duration(len(r.Periods)) * RestPeriod }

func (r OperatorRest) tell() string {
	writes := 0
	for _, w := range slices.Concat(r.Periods...) {
		writes += w.Count
	}
	members := "the scenario left no member that had to stay as it was"
	if len(r.Members) > 0 {
		members = "none of " + count(len(r.Members), "member") + " restarted"
	}
	who := "the restarted operator"
	if !r.Restarted {
		who = "the operator, whose databases' namespace is gone,"
	}
	return fmt.Sprintf("%s %s, and made %s in %s; %s", who, r.Proof, count(writes, "write"), r.watched(), members)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// AtRest judges whether the operators left their databases alone.
func AtRest(r Rest) evidence.Check {
	var f findings
	if len(r.Operators) == 0 {
		f.doubts = append(f.doubts, "the scenario ended before it had an operator")
	}
	var passed []string
	for _, operator := range r.Operators {
		operator.judge(&f)
		passed = append(passed, operator.tell())
	}
	return f.check(atRest, strings.Join(passed, "\n"))
}
