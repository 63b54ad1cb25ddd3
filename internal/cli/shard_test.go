package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/scenarios"
)

func TestShardsHoldEachScenarioOnce(t *testing.T) {
	all := scenarios.Builtin()
	var whole []string
	for _, s := range all {
		whole = append(whole, s.Name)
	}
	for count := 1; count <= len(all); count++ {
		var names []string
		for index := 1; index <= count; index++ {
			part := shardOf(t, fmt.Sprintf("%d/%d", index, count)).Scenarios
			require.NotEmpty(t, part)
			for _, s := range part {
				names = append(names, s.Name)
			}
		}
		assert.ElementsMatch(t, whole, names)
	}
	for _, bad := range []string{"0/2", "3/2", "2", "1/2/3", "", "1/99"} {
		code, _, stderr := onEvidence("run", "--min-scratch", "1Ei", "--shard", bad)
		assert.Equal(t, exitUsage, code, bad)
		assert.Contains(t, stderr, "--shard")
	}
}

func shardOf(t *testing.T, part string, names ...string) run.Options {
	r := run.NewRequest()
	r.Suite = run.Optional[int]{Value: 1, Given: true}
	require.NoError(t, r.Shard.Set(part))
	o, err := r.ForNames(names)
	require.NoError(t, err)
	return o
}

// sealShard makes up the evidence of 'assay run NAMES... --shard PART'.
func sealShard(t *testing.T, part string, edit func(*evidence.Run), names ...string) string {
	o := shardOf(t, part, names...)
	run := et.Run{Edit: func(r *evidence.Run) {
		r.Shard = o.Shard
		edit(r)
	}}
	for _, scenario := range o.Scenarios {
		run.Scenarios = append(run.Scenarios, scenario.Name)
	}
	return et.Seal(t, run)
}

func TestOnlyARunWithoutBackupsMayLackTheirImages(t *testing.T) {
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, scenarios: [cluster]}"), 0o644))
	sealed := func(scenario, role, digit string) string {
		return et.Seal(t, et.Run{Scenarios: []string{scenario}, Edit: func(r *evidence.Run) {
			if role != "" {
				r.Images = append(r.Images, evidence.Image{Role: role, Reference: role, Manifest: et.Digest(digit), Config: et.Digest(digit)})
			}
		}})
	}
	without := sealed("cluster", "", "")
	for name, tc := range map[string]struct {
		runs []string
		want string
	}{
		"one that needs none":    {[]string{without, sealed("recovery", "tools", "7")}, ""},
		"one that needs it":      {[]string{sealed("teardown", "", ""), sealed("cluster", "tools", "7")}, "differ in the tools image"},
		"two that differ":        {[]string{without, sealed("recovery", "s3", "7"), sealed("standalone", "s3", "8")}, "differ in the s3 image"},
		"an image of other work": {[]string{without, sealed("recovery", "sidecar", "7")}, "differ in the sidecar image"},
	} {
		code, stdout, stderr := onEvidence(append([]string{"gate", "--image", et.Image, "--policy", policy}, tc.runs...)...)
		assert.Equal(t, tc.want == "", code == 0, "%s: %s%s", name, stdout, stderr)
		assert.Contains(t, stdout, tc.want, name)
	}
}

func TestTheGateJoinsShards(t *testing.T) {
	names := []string{"standalone", "binding", "teardown"}
	// The first shard alone meets this policy, so nothing but the joining can close the gate.
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, scenarios: ["+shardOf(t, "1/2", names...).Scenarios[0].Name+"]}"), 0o644))
	asIs := func(*evidence.Run) {}
	first, second := sealShard(t, "1/2", asIs, names...), sealShard(t, "2/2", asIs, "teardown", "binding", "standalone")
	secondWith := func(edit func(*evidence.Run)) string { return sealShard(t, "2/2", edit, names...) }
	older := evidence.Image{Role: evidence.RoleOlderDatabase, Reference: "mongod7", Manifest: et.Digest("7"), Config: et.Digest("8")}
	const missing = "the shard 2/2 that goes with"
	for name, tc := range map[string]struct {
		others []string
		want   string
	}{
		"both":                       {[]string{second}, ""},
		"one folder named twice":     {[]string{second, second}, ""},
		"and a second, whole split":  {[]string{second, sealShard(t, "1/1", asIs, "recovery")}, ""},
		"one with the older engine":  {[]string{secondWith(func(r *evidence.Run) { r.Images = append(r.Images, older) })}, ""},
		"one missing":                {nil, missing},
		"the first in both places":   {[]string{first}, missing},
		"one run twice":              {[]string{second, secondWith(asIs)}, "are both the shard 2/2"},
		"of another count":           {[]string{sealShard(t, "2/3", asIs, names...)}, missing},
		"of other scenarios":         {[]string{sealShard(t, "2/2", asIs, "standalone", "binding")}, missing},
		"its scenario run by itself": {[]string{et.Seal(t, et.Run{Scenarios: []string{shardOf(t, "2/2", names...).Scenarios[0].Name}})}, missing},
		"by another harness":         {[]string{secondWith(func(r *evidence.Run) { r.Harness.SHA256 = et.Hash("9") })}, "they differ in the harness"},
		"with another database":      {[]string{secondWith(func(r *evidence.Run) { r.Images[0].Manifest = et.Digest("9") })}, "they differ in the database image"},
		"beyond the count":           {[]string{secondWith(func(r *evidence.Run) { r.Shard.Index = 3 })}, "there is no shard 3/2"},
		"of a huge count":            {[]string{second, secondWith(func(r *evidence.Run) { r.Shard.Count = 1 << 60 })}, "the shard 1/1152921504606846976"},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := onEvidence(append([]string{"gate", "--image", et.Image, "--policy", policy, first}, tc.others...)...)
			if tc.want == "" {
				require.Zero(t, code, stdout+stderr)
				return
			}
			assert.Equal(t, exitRejected, code, stderr)
			assert.Contains(t, stdout, tc.want)
		})
	}
}
