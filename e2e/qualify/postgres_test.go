//go:build e2e

package qualify_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

// newPostgres is newPlain for testdata/postgres.
func newPostgres(t *testing.T) plain {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/postgres")))
	saveStarter(t, "./testdata/postgres/starter", filepath.Join(dir, "starter.tar"))
	first, next := authority(t, "first"), authority(t, "next")
	return plain{t, dir, map[string]string{
		"ca": string(first.pem()), "caPair": first.withKey(t), "nextCA": string(next.pem()), "nextCAPair": next.withKey(t),
		"adminPassword": rand.Text(), "applicationPassword": rand.Text(), "replicationPassword": rand.Text(),
	}}
}

func scenarioOf(t *testing.T, v evidence.Verification, name string) evidence.Scenario {
	i := slices.IndexFunc(v.Scenarios, func(s evidence.Scenario) bool { return s.Scenario == name })
	require.GreaterOrEqual(t, i, 0, "the run has no scenario %s", name)
	return v.Scenarios[i]
}

// requireFailed is given what each check must have observed, by its id.
func requireFailed(t *testing.T, s evidence.Scenario, observed map[string]string) {
	t.Helper()
	for id, text := range observed {
		c := checkOf(t, s, id)
		assert.Equal(t, evidence.Fail, c.Verdict, "%s %s: %s", s.Scenario, id, c.Observed)
		assert.Contains(t, c.Observed, text, "%s %s", s.Scenario, id)
	}
}

func TestPostgresPasses(t *testing.T) {
	t.Parallel()
	out, names := t.TempDir(), []string{"cluster", "scaling", "isolation"}
	require.Zero(t, newPostgres(t).start("profile.yaml", slices.Concat([]string{"run", "--out", out}, names)...).exitCode())
	latest := filepath.Join(out, "latest")
	v := intact(t, latest)
	for _, name := range names {
		for _, c := range scenarioOf(t, v, name).Checks {
			assert.Equal(t, evidence.Pass, c.Verdict, "%s %s: %s", name, c.ID, c.Observed)
		}
	}
	runOffline(t, 0, assay(t), "verify", latest)

	policy := filepath.Join(out, "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, pins: {sizes: [3, 4, 3]}, scenarios: [cluster, scaling, isolation]}"), 0o644))
	operator, _ := v.Run.Image(evidence.RoleOperator)
	assert.Contains(t, runOffline(t, 0, assay(t), "gate", latest, "--image", operator.Manifest, "--policy", policy), "synchronous replication")
}

// TestPostgresDefects has a server that lets anyone in, and a primary that goes on alone beside its successor.
func TestPostgresDefects(t *testing.T) {
	t.Parallel()
	out, postgres := t.TempDir(), newPostgres(t)
	postgres.variables["defects"] = "wildcard counts-reads same-end no-overlap asynchronous unfenced"
	postgres.variables["access"] = "host all all all trust"
	postgres.variables["applicationAttributes"] = "CREATEROLE"
	require.Equal(t, 1, postgres.start("profile.yaml", "run", "standalone", "isolation", "--out", out).exitCode())
	v := intact(t, filepath.Join(out, "latest"))
	requireFailed(t, scenarioOf(t, v, "standalone"), map[string]string{
		"tls.plaintext-refused": "", "tls.hostname-refused": "", "auth.anonymous-refused": "", "auth.app-scoped": "rights over the whole server",
		"monitoring.live": "with no insert", "renewal.leaf": "", "renewal.ca-overlap": "unknown authority",
	})
	requireFailed(t, scenarioOf(t, v, "isolation"), map[string]string{
		"isolation.single-writer": "", "history.no-lost-writes": "", "history.linearizable": "",
	})
}
