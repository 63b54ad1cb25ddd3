package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// facts are what a run says of one subject, as text by name.
type facts map[string]string

// notRun stands for the verdict of a scenario that was planned and left no evidence.
const notRun = "not run"

func scenariosOf(run evidence.Run) facts {
	f := facts{}
	for _, name := range run.NotRun {
		f[name] = notRun
	}
	for _, s := range run.Scenarios {
		f[s.Scenario] = string(s.Verdict)
	}
	return f
}

func imagesOf(run evidence.Run) facts {
	f := facts{}
	for _, image := range slices.Backward(run.Images) { // as for Run.Image, the first of a role counts
		f[image.Role] = image.Manifest
	}
	return f
}

func profileOf(run evidence.Run) facts {
	sizes := run.Sizes
	if len(sizes) == 0 {
		sizes = catalog.DefaultSizes()
	}
	f := facts{
		"name": run.Profile.Name, "sha256": run.Profile.SHA256, "suite": fmt.Sprint(run.SuiteNumber()),
		"sizes": catalog.FormatSizes(sizes), "stand-ins": fmt.Sprint(run.StandIns), "engine": run.EngineName(),
		"promise": cmp.Or(run.Promise.Replication, evidence.Synchronous),
	}
	if run.Promise.Replication == evidence.Asynchronous {
		f["promise"] += fmt.Sprintf(", up to %d lost writes", run.Promise.MaxLostWrites)
	}
	for _, v := range run.Variables {
		f["variable "+v.Name] = v.Value
	}
	for _, d := range run.Declarations {
		f["declaration "+d.Name] = strings.TrimSpace(d.Reason)
	}
	return f
}

// inputsOf leaves out the attempt chain, which no two runs share.
func inputsOf(run evidence.Run) facts {
	f := facts{}
	for _, file := range run.Files {
		if strings.HasPrefix(file.Path, "inputs/") && file.Path != "inputs/attempts.jsonl" {
			f[file.Path] = file.SHA256
		}
	}
	return f
}

func environmentOf(run evidence.Run) facts {
	f := hostOf(run)
	f["harness version"], f["harness sha256"], f["checkers"] = run.Harness.Version, run.Harness.SHA256, run.Harness.Checkers
	f["cluster version"] = run.Cluster.Version
	if run.Cluster.NodeImage != "" {
		f["node image"] = run.Cluster.NodeImage + " (" + run.Cluster.NodeImageID + ")"
	}
	f["container runtime"] = ofNodes(run, func(n evidence.Node) string { return n.Runtime })
	return f
}

// hostOf is all that the evidence tells of the machines.
func hostOf(run evidence.Run) facts {
	return facts{
		"cluster kind": run.Cluster.Kind, "nodes": fmt.Sprint(len(run.Cluster.Nodes)),
		"architecture": ofNodes(run, func(n evidence.Node) string { return n.Architecture }),
		"kernel":       ofNodes(run, func(n evidence.Node) string { return n.Kernel }),
	}
}

func ofNodes(run evidence.Run, fact func(evidence.Node) string) string {
	var values []string
	for _, node := range run.Cluster.Nodes {
		values = append(values, fact(node))
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ", ")
}
