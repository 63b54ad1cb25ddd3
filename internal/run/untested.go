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
	list = append(list, "sharding, high load, an upgrade of the database engine, or a public endpoint")
	for _, s := range results {
		for _, m := range s.Measurements {
			if m.Name == explore.Left && m.Value > 0 {
				list = append(list, fmt.Sprintf("%.0f plans that 'assay explore' did not get to", m.Value))
			}
		}
	}
	suite, _ := scenarios.Suite(run.SuiteNumber()) // what a newer suite adds has a line of its own in the reports
	for _, s := range suite {
		if !slices.ContainsFunc(run.Scenarios, func(asked evidence.Summary) bool { return asked.Scenario == s.Name }) {
			list = append(list, "the scenario "+s.Name)
		}
	}
	return list
}
