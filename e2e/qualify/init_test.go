//go:build e2e

package qualify_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/release/verify"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/draft"
)

// TestInit goes from a chart to a finding. The operator watches all namespaces, never resizes, and makes a deleted Cache again.
func TestInit(t *testing.T) {
	t.Parallel()
	const group = "drafted.assay.internal"
	t.Cleanup(func() { removeDefinition(t, "caches."+group) })
	tag, _ := pushCacheOperator(t)
	dir := filepath.Dir(cacheOperator{Group: group, Role: "ClusterRole", Admits: "CREATE"}.write(t))
	in := func(name string) string { return filepath.Join(dir, name) }
	install, err := os.ReadFile(in("install.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(in("chart/templates"), 0o700))
	for name, text := range map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: cache, version: 1.0.0}",
		"chart/templates/all.yaml": strings.NewReplacer("[--no-such-flag]", "{{ toJson .Values.args }}", "namespace: cache-system", "namespace: {{ .Release.Namespace }}").Replace(string(install)),
		"values.yaml":              "args: [--group=" + group + ", --forgetful]",
		"sample.yaml": "{apiVersion: " + group + "/v1, kind: Cache, metadata: {name: a}, spec: {size: 2}}\n---\n" +
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: cache-member}}",
	} {
		require.NoError(t, os.WriteFile(in(name), []byte(text), 0o600))
	}
	drafting := start(t, assay(t), "subject", "init", in("chart"), "--values", in("values.yaml"), "--sample", in("sample.yaml"), "--out", in("drafted.yaml"),
		"--operator-image", tag, "--image", "install-sidecar=builtin:agent", "--lab", sharedLab(t), "-o", "json")
	require.Zero(t, drafting.exitCode())
	var notes draft.Notes
	require.NoError(t, json.Unmarshal(drafting.printed.Bytes(), &notes))
	require.Empty(t, notes.NotConfirmed)
	assert.Regexp(t, `watches all namespaces.*deletes a database's claims.*spec.size is the number of members.*data-NAME-0`, fmt.Sprint(notes.Confirmed))
	assert.Contains(t, fmt.Sprint(notes.Dropped), "resize: asked for a size of 3 in place of 1, the operator kept 1")
	s, err := subject.Load(in("drafted.yaml"))
	require.NoError(t, err)
	assert.True(t, s.Install.TrialsSideBySide())
	assert.Equal(t, []string{"create", "delete"}, s.OperationNames())

	// A user adds the workload that the draft has dropped.
	require.NoError(t, os.WriteFile(in("stuck.yaml"), []byte(`
extends: drafted.yaml
operations: {scale: {apply: '{{ template "resource" . }}', done: readyPods == members, idleTimeout: 10s}}
workloads: [{name: resize, steps: [{operation: create}, {operation: scale, members: 2}]}]
`), 0o600))
	const shard = "625/1000" // only the plan that loses the answer to the first StatefulSet
	out := t.TempDir()
	require.Equal(t, 1, start(t, assay(t), "explore", "--subject", in("stuck.yaml"), "--shard", shard, "--lab", sharedLab(t), "--out", out).exitCode())
	v, err := verify.Run(filepath.Join(out, "latest"))
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	assert.Contains(t, checkOf(t, v.Scenarios[0], oracle.FaultFree).Observed, "which step 2 had deleted, was made again")
	assert.Equal(t, evidence.Pass, checkOf(t, v.Scenarios[0], oracle.TriggersFired).Verdict, "neither the bug nor the stuck workload kept the plans from being tried")
	assert.FileExists(t, filepath.Join(out, "latest/explore/findings/recreate-no-fault.yaml"))
	e, err := oracle.Read(os.DirFS(filepath.Join(out, "latest/explore")))
	require.NoError(t, err)
	assert.Len(t, e.Baseline("recreate"), 2)
	assert.Len(t, e.Workloads[1].Trials, 2, "the stuck workload ran twice at once, and not again")
}
