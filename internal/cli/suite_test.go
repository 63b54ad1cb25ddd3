package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

// variant returns the flag for a profile that changes the built-in one.
func variant(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte("extends: builtin:operator\n"+text), 0o644))
	return "--subject=" + path
}

func TestBadChoicesExitWith2(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(`{contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600))
	for want, args := range map[string][]string{
		"--suite: there is no suite 99": {"run", "--suite=99"},
		"--suite: there is no suite 0":  {"run", "--suite=0"},
		"there is no suite 98":          {"run", variant(t, "suite: 98")},
		"there is no suite 97":          {"list", "--suite=97"},
		`there is no engine "mysql"`:    {"list", "--engine=mysql"},
		"--sizes: the sizes [3 5]":      {"run", "--sizes=3,5"},
		"the sizes [3 9 3]":             {"run", variant(t, "sizes: [3, 9, 3]")},
		"--nodes 0: give from 1 to 9":   {"explore", "--nodes=0"},
		"--nodes 10: give from 1 to 9":  {"lab", "up", "--nodes=10"},
		"the profile's nodes: 12: give": {"preflight", variant(t, "nodes: 12")},
		"--nodes is only for --cluster": {"run", "--nodes=3", "--cluster=attach", "--context=c", "--kubeconfig", kubeconfig},
		`--set "tga"`:                   {"preflight", variant(t, "variables: {tag: x}"), "--set=tga=y"},
		"--set: write NAME=VALUE":       {"replay", "plan.yaml", "--set=tag"},
	} {
		code, _, stderr := onEvidence(args...)
		assert.Equal(t, exitUsage, code, args)
		assert.Contains(t, stderr, want)
	}
}

func TestListMarksWhatANewerSuiteAdds(t *testing.T) {
	_, newest, _ := onEvidence("list")
	assert.Contains(t, newest, "  chaos.recovers\n  chaos.votes-removed-first (since suite 2)\n")
	_, first, _ := onEvidence("list", "--suite=1")
	assert.Contains(t, first, "chaos.recovers")
	assert.NotContains(t, first, "chaos.votes-removed-first")
}

func TestVerifyAndTheGateShowDeclarations(t *testing.T) {
	run := et.Seal(t, et.Run{Edit: func(r *evidence.Run) {
		r.Declarations = []evidence.Declaration{{Name: "tls-optional", Means: "Plain text is served.", Reason: "see\x1b the manual", Checks: []string{"tls.plaintext-refused"}}}
	}})
	for _, args := range [][]string{{"verify", run}, {"gate", run, "--image", et.Image}} {
		_, stdout, _ := onEvidence(args...)
		assert.Contains(t, stdout, `The profile declares tls-optional, which changes tls.plaintext-refused: Plain text is served. Reason: see\x1b the manual`+"\n")
		_, stdout, _ = onEvidence(append(args, "-o", "json")...)
		assert.Regexp(t, `"declarations": ?\[\s*\{\s*"name": ?"tls-optional"`, stdout)
	}
}

func TestListFollowsTheEngine(t *testing.T) {
	_, mongo, _ := onEvidence("list")
	assert.NotContains(t, mongo, "data.sql-round-trip")
	_, postgres, _ := onEvidence("list", "--engine=postgres")
	assert.Contains(t, postgres, "data.sql-round-trip")
	assert.NotRegexp(t, "data.bson-round-trip|binding: ", postgres)
}
