package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

func TestSubjectInitAndCheck(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "profile.yaml")
	sample := tempFile(t, "db.json", []byte(`{"apiVersion": "db.assay.internal/v1alpha1", "kind": "MongoDB", "metadata": {"name": "a"}}`))
	args := []string{"subject", "init", "../../operator/deploy/crds", "../../operator/deploy/install", "--out", profile, "--sample", sample, "--no-lab"}
	code, stdout, stderr := onEvidence(args...)
	require.Zero(t, code, stderr)
	require.Regexp(t, `(?s)Nothing was confirmed: --no-lab.*Guessed:.*WATCH_NAMESPACE.*stale-apiserver +supported.*does not use .DeleteVolumes`, stdout)

	code, _, stderr = onEvidence(args...)
	require.Equal(t, exitUsage, code)
	require.Contains(t, stderr, "--force")

	code, stdout, _ = onEvidence("subject", "check", profile, "-o", "json")
	require.Zero(t, code)
	var result support
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	require.Equal(t, []string{"create", "delete", "scale"}, result.Operations)
	newest, err := scenarios.Suite(scenarios.NewestSuite)
	require.NoError(t, err)
	require.Len(t, result.Scenarios, len(newest))
	require.Equal(t, scenarios.NewestSuite, result.Suite)
	require.Contains(t, result.Scenarios, scenarioSupport{Name: "teardown", Supported: true})
	require.Contains(t, result.Scenarios, scenarioSupport{Name: "cluster", Reason: "the pods are stand-ins, which hold no data"})
}

func TestSubjectCheckExits(t *testing.T) {
	builtin := string(fixtures.BuiltinProfile)
	noOperations, _, _ := strings.Cut(builtin, "\noperations:")
	for _, c := range []struct {
		profile, said string
		code          int
	}{
		{builtin, "is valid", 0},
		{noOperations, `skipped: the profile has no "create"`, exitNoVerdict},
		{strings.Replace(builtin, "  scale:", "  scael:", 1), `did you mean "scale"`, exitUsage},
	} {
		code, stdout, stderr := onEvidence("subject", "check", tempFile(t, "profile.yaml", []byte(c.profile)))
		require.Equal(t, c.code, code, stderr)
		require.Contains(t, stdout+stderr, c.said)
		require.NotContains(t, stdout, ".DeleteVolumes")
		require.Equal(t, c.code == exitNoVerdict, strings.Contains(stdout, "skipped: the profile"))
	}
}

func TestSubjectCheckOfAVariant(t *testing.T) {
	const typo = "variables: {field: status}\noperations: {renew: {patch: '{apiVersion: v1, kind: Pod, metadata: {name: a}, {{ .Vars.field }}: {}}', done: 'true'}}"
	for _, c := range []struct {
		changes, flags, said, unsaid string
		code                         int
	}{
		{typo, "--strict", "is valid", "warning", 0},
		{typo, "--set field=stauts", "loads, with 1 warning:", "is valid", 0},
		{typo, "--set field=stauts --strict", `Pod has no field "stauts"`, "is valid", exitUsage},
		{typo, "--set field=a,b -o json", `"place": "operations.renew.patch"`, "is valid", 0},
		{typo, "-o json", `"warnings": []`, "null", 0},
		{typo, "--set feild=spec", `did you mean "field"?`, "supported", exitUsage},
		{"suite: 1", "", "The profile uses suite 1", "The profile declares", 0},
		{fmt.Sprint("suite: ", scenarios.NewestSuite), "", "is valid", "The profile uses suite", 0},
		{"suite: 99", "", "line 2): there is no suite 99", "supported", exitUsage},
		{"suite: -1", "", "there is no suite -1", "supported", exitUsage},
		{"sizes: [3, 5]", "", "must both grow and shrink", "supported", exitUsage},
		{"nodes: -1", "", "-1 is not a valid number of nodes", "supported", exitUsage},
		{`declares: {tls-optional: "see \e[2J the manual"}`, "", "The profile declares tls-optional: Members also serve", "\x1b", 0},
	} {
		profile := tempFile(t, "profile.yaml", []byte("extends: builtin:operator\n"+c.changes))
		code, stdout, stderr := onEvidence(append([]string{"subject", "check", profile}, strings.Fields(c.flags)...)...)
		require.Equal(t, c.code, code, stderr)
		require.Contains(t, stdout+stderr, c.said)
		require.NotContains(t, stdout+stderr, c.unsaid)
	}
}

// TestTheMongoDBCommunityProfileLoads puts stubs where the user's checkout has the manifests.
func TestTheMongoDBCommunityProfileLoads(t *testing.T) {
	profile, err := os.ReadFile("../../fixtures/subjects/mongodb-community.yaml")
	require.NoError(t, err)
	path := tempFile(t, "profile.yaml", profile)
	for name, text := range map[string]string{
		"crd/bases/a.yaml": "", "rbac/a.yaml": "",
		"manager/manager.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: mongodb-kubernetes-operator}, " +
			"spec: {template: {spec: {containers: [{name: mongodb-kubernetes-operator}]}}}}",
	} {
		file := filepath.Join(filepath.Dir(path), "config", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	s, err := subject.Load(path)
	require.NoError(t, err)
	result, err := supportOf(path, s)
	require.NoError(t, err)
	require.Contains(t, result.Scenarios, scenarioSupport{Name: "stale-apiserver", Supported: true})
}

func TestSubjectCheckSaysThePromise(t *testing.T) {
	const postgres = `extends: builtin:operator
engine: postgres
database: {host: null, replicaSet: null, service: "db-rw:5432", application: {authSource: null}, admin: {authSource: null}}
`
	for more, want := range map[string]string{
		"": "with synchronous replication",
		"declares: {asynchronous-replication: its default}\nmaxLostWrites: 7": "may lose up to 7 confirmed writes",
	} {
		code, stdout, stderr := onEvidence("subject", "check", tempFile(t, "profile.yaml", []byte(postgres+more)))
		require.Zero(t, code, stderr)
		require.Contains(t, stdout, want)
		require.NotContains(t, stdout, "dns-orphans")
	}
}
