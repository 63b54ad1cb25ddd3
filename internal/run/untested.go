package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/explore"
	"github.com/assay/assay/scenarios"
)

// notTested lists what a reader might take the run to have shown, and it did not.
func notTested(run evidence.Run, results ...evidence.Scenario) []string {
	var list, platforms []string
	if run.StandIns {
		list = append(list, "any database or its data, since the operator's pods were stand-ins")
	}
	if kind := run.Cluster.Kind; kind == "lab" || kind == "kind" {
		list = append(list, "separate hosts, since the nodes share one machine and one kernel")
	} else if kind == Attach {
		list = append(list, "whether the nodes are separate hosts, or what else ran on them")
	}
	if len(run.Cluster.Nodes) == 1 {
		list = append(list, "members on different nodes, since there was only one")
	}
	for _, node := range run.Cluster.Nodes {
		if platform := "linux/" + node.Architecture; !slices.Contains(platforms, platform) {
			platforms = append(platforms, platform)
		}
	}
	switch {
	case len(platforms) == 0:
		list = append(list, "any platform, since the run never reached a cluster")
	case !slices.Contains(platforms, "linux/arm64"):
		list = append(list, "arm64, or any platform other than "+strings.Join(platforms, " and "))
	}
	list = slices.Concat(list, unshown(results), ofEngine(run), neverCovered)
	for _, s := range results {
		for _, m := range s.Measurements {
			if m.Name == explore.Left && m.Value > 0 {
				list = append(list, fmt.Sprintf("%.0f plans that 'assay explore' did not get to", m.Value))
			}
		}
	}
	list = append(list, upgradeNotTested(run, results)...)
	suite, _ := scenarios.SuiteFor(run.EngineName(), run.SuiteNumber()) // what a newer suite adds has a line of its own in the reports
	for _, s := range suite {
		if !s.NeedsPrevious && !slices.ContainsFunc(run.Scenarios, func(asked evidence.Summary) bool { return asked.Scenario == s.Name }) {
			list = append(list, "the scenario "+s.Name)
		}
	}
	return list
}

// neverCovered are the kinds of harm that no check looks for. docs/reference/reports.md has public reports of them.
var neverCovered = []string{
	"sharding, high load, or a public endpoint",
	"a member that loses its volume or its node's power, moves to another node, or is slow to start or to sync",
	"databases that disturb each other, as by one name in two namespaces or by a selector that is too wide",
	"a failover while the operator is down, or a change of size that is taken back half way",
	"whether the resource's status and its Services are right during an outage",
	"Secrets that are deleted while the database runs, or passwords that reach a container as variables from a Secret",
	"an image that starts and then crashes, or a roll that moves past a stuck member after more than 10 s",
	"an upgrade that restarts members without need, or a claim that is deleted on an error",
	"a changed key among the members, hashes of passwords in logs, or expired backups that stay in the bucket",
	"what takes minutes or years to show, such as a rare resync, a leak of memory or connections, or the end of a CA",
}

// ofEngine names what a run leaves open because of its engine or its promise.
func ofEngine(run evidence.Run) (list []string) {
	if run.Promise.IsAsynchronous() {
		list = append(list, "that a failover keeps every confirmed write, or how many it loses under a higher load, since replication is asynchronous")
	}
	if run.EngineName() == evidence.EnginePostgres {
		list = append(list, "bindings, orphaned backups or orphaned DNS records, since only MongoDB has those scenarios",
			"recovery to a point in time, a connection pooler, logical replication, or reads through a Service of replicas")
	}
	return list
}

// unshown names the everyday events that a reader would take as covered, unless their checks passed or failed.
func unshown(results []evidence.Scenario) (list []string) {
	for _, event := range []struct{ check, text string }{
		{"engine.upgraded", "an upgrade of the database engine"},
		{"roll.applied", "a rolling change of the members' pods"},
		{"drain.majority-kept", "a drain of the members' nodes"},
		{"isolation.single-writer", "whether a primary that is cut off stops taking writes"},
		{"durability.survives-all-pods", "whether data survives the loss of all pods"},
		{"retain.delete-keeps-claims", "whether retained volumes survive a delete"},
		{"password.old-refused", "a change of a password"},
		{"certificates.renewed-unasked", "whether certificates are renewed before they expire"},
	} {
		judged := func(c evidence.Check) bool {
			return c.ID == event.check && (c.Verdict == evidence.Pass || c.Verdict == evidence.Fail)
		}
		if !slices.ContainsFunc(results, func(s evidence.Scenario) bool { return slices.ContainsFunc(s.Checks, judged) }) {
			list = append(list, event.text)
		}
	}
	return list
}
