package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestAPolicyRequiresEachScenarioOnEachVersion(t *testing.T) {
	const policy = "scenarios: [scaling, custom]\nkubernetes: [1.30, '1.34']\n"
	on := func(version string, shard *evidence.Shard, scenarios ...string) string {
		return et.Seal(t, et.Run{Scenarios: scenarios, Edit: func(r *evidence.Run) { r.Cluster.Version, r.Shard = version, shard }})
	}
	newest := on("v1.34.3", nil, "scaling", "custom")
	closedFor(t, decide(t, policy, []string{newest}), "no run was on Kubernetes 1.30")
	closedFor(t, decide(t, policy, []string{newest, on("v1.3.0", nil, "scaling", "custom")}), "no run was on Kubernetes 1.30")
	closedFor(t, decide(t, policy, []string{newest, on("v1.30.3", nil, "scaling")}), "custom is missing from the runs on Kubernetes 1.30")
	open := decide(t, policy, []string{newest, on("v1.30.3-eks-1", nil, "scaling", "custom")})
	closedFor(t, open)
	assert.Contains(t, open.Text(), "on Kubernetes 1.30, 1.34")

	part := func(index int) *evidence.Shard { return &evidence.Shard{Index: index, Count: 2, Whole: "w"} }
	shards := []string{on("v1.30.3", part(1), "scaling", "custom"), on("v1.34.3", part(1), "scaling"), on("v1.34.3", part(2), "custom")}
	closedFor(t, decide(t, policy, shards), "the shard 2/2 that goes with run")
	closedFor(t, decide(t, policy, append(shards, on("v1.30.3", part(2), "custom"))))

	_, err := LoadPolicy(written(t, t.TempDir(), "policy.yaml", head+"kubernetes: [v1.30.3]"))
	assert.ErrorContains(t, err, `"v1.30.3" is not a minor version`)
}
