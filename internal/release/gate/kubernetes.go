package gate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/cluster/kubeversion"
)

// checkVersions accepts versions that no lab has, since a run may be on any cluster.
func (p *Policy) checkVersions() error {
	var errs []error
	for _, version := range p.Kubernetes {
		if kubeversion.Minor(version) != version {
			errs = append(errs, fmt.Errorf("kubernetes: %q is not a minor version, such as \"1.31\"", version))
		}
	}
	return errors.Join(errs...)
}

// checkKubernetes requires each required scenario on each of the policy's versions. checkResults holds
// every one of those runs to its checks.
func (g *gate) checkKubernetes() {
	required := slices.Sorted(maps.Keys(g.required(catalog.Suite(g.engine(), g.Suite, g.policy.Pins.Sizes))))
	for _, version := range g.policy.Kubernetes {
		runs := slices.DeleteFunc(slices.Clone(g.runs), func(v evidence.Verification) bool { return kubeversion.Minor(v.Run.Cluster.Version) != version })
		if len(runs) == 0 {
			g.refuse("no run was on Kubernetes %s, which the policy requires", version)
			continue
		}
		for _, name := range required {
			if !slices.ContainsFunc(runs, func(v evidence.Verification) bool {
				return slices.ContainsFunc(v.Scenarios, func(s evidence.Scenario) bool { return s.Scenario == name })
			}) {
				g.refuse("the required scenario %s is missing from the runs on Kubernetes %s", name, version)
			}
		}
	}
}

// versionOf tells the shards of one version from those of another, if the policy asks for versions.
func (g *gate) versionOf(run evidence.Run) string {
	if len(g.policy.Kubernetes) == 0 {
		return ""
	}
	return kubeversion.Minor(run.Cluster.Version)
}
