package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/run"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/scenarios"
)

// variant returns the flag for a profile that changes the built-in one.
func variant(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte("extends: builtin:operator\n"+text), 0o644))
	return "--subject=" + path
}

func parsed(t *testing.T, flags ...string) (*runFlags, run.Options) {
	cmd := &cobra.Command{}
	f := addRunFlags(cmd, Streams{})
	require.NoError(t, cmd.ParseFlags(flags))
	o, err := f.options()
	require.NoError(t, err)
	return f, o
}

func TestFlagsReplaceTheProfilesChoices(t *testing.T) {
	profile := variant(t, "suite: 2\nsizes: [3, 4, 3]\nnodes: 5\nvariables: {tag: old}")
	_, o := parsed(t, profile)
	assert.Equal(t, []any{2, []int{3, 4, 3}, 5, "old"}, []any{o.Suite, o.SizesInForce(), o.Subject.Nodes, o.Subject.Variables["tag"]})
	assert.Nil(t, o.Sizes, "the profile's own sizes are in its hash already")

	_, o = parsed(t, profile, "--suite=1", "--sizes=3,5,3", "--nodes=1", "--set=tag=a,b=c")
	assert.Equal(t, []any{1, []int{3, 5, 3}, 1, "a,b=c"}, []any{o.Suite, o.SizesInForce(), o.Subject.Nodes, o.Subject.Variables["tag"]})
	chosen, err := selectScenarios(2, []string{"chaos", "scaling"})
	require.NoError(t, errors.Join(err, setScenarios(&o, chosen)))
	assert.Subset(t, o.Scenarios[0].Checks, []string{"scale.3-5", "scale.5-3"})
	assert.Contains(t, o.Scenarios[1].Checks, "chaos.volumes-released")
}

func TestBadChoicesExitWith2(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(`{contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600))
	for want, args := range map[string][]string{
		"--suite: there is no suite 99": {"run", "--suite=99"},
		"--suite: there is no suite 0":  {"run", "--suite=0"},
		"there is no suite 98":          {"run", variant(t, "suite: 98")},
		"there is no suite 97":          {"list", "--suite=97"},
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

func TestAProgramsScenariosDecideItsSuite(t *testing.T) {
	own := []scenarios.Scenario{{Name: "own"}}
	sized, err := scenarios.WithSizes(catalog.Newest(), []int{3, 4, 3})
	require.NoError(t, err)
	foreign := []scenarios.Scenario{{Name: "scaling", Checks: []string{"scale.3-5", "scale.5-7", "scale.7-3"}}}
	for name, tc := range map[string]struct {
		list    []scenarios.Scenario
		flags   []string
		suite   int
		sizes   []int
		refusal string
	}{
		"Builtin":          {list: append(own, scenarios.Builtin()...), suite: 1},
		"the newest":       {list: catalog.Newest(), flags: []string{"--suite=2"}, suite: 2},
		"only its own":     {list: own, suite: 1},
		"its own, by flag": {list: own, flags: []string{"--suite=2"}, suite: 2},
		"its own sizes":    {list: sized, suite: 2, sizes: []int{3, 4, 3}},
		"sizes by flag":    {list: scenarios.Builtin(), flags: []string{"--sizes=5,3,5"}, suite: 1, sizes: []int{5, 3, 5}},

		"a mix":           {list: append(scenarios.Builtin()[:1], catalog.Newest()[1]), refusal: "the scenario cluster is of suite 2, and the scenario standalone of suite 1"},
		"another suite":   {list: scenarios.Builtin(), flags: []string{"--suite=2"}, refusal: "is of suite 1, and --suite of suite 2"},
		"no such suite":   {list: []scenarios.Scenario{{Name: "own", Suite: 99}}, refusal: "there is no suite 99"},
		"other sizes":     {list: sized, flags: []string{"--sizes=3,5,3"}, refusal: "was given the sizes 3,4,3"},
		"not our scaling": {list: foreign, flags: []string{"--sizes=3,5,3"}, refusal: "cannot take the sizes 3,5,3"},
	} {
		f, o := parsed(t, append(tc.flags, variant(t, "suite: 2"))...)
		err := f.suite.adopt(&o, tc.list)
		if tc.refusal != "" {
			assert.ErrorContains(t, err, tc.refusal, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, tc.suite, o.Suite, name)
		assert.Equal(t, tc.sizes, o.Sizes, name)
		if tc.sizes != nil {
			assert.Equal(t, tc.sizes, catalog.SizesOf(o.Scenarios), name)
		}
	}
}

func TestAProgramKeepsItsWrapperOfScaling(t *testing.T) {
	scaling, err := scenarios.Named("scaling")
	require.NoError(t, err)
	scaling.Run = func(context.Context, *scenarios.T) error { return io.EOF }
	f, o := parsed(t)
	require.NoError(t, f.suite.adopt(&o, []scenarios.Scenario{scaling}))
	assert.Equal(t, io.EOF, o.Scenarios[0].Run(t.Context(), nil))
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
		assert.Contains(t, stdout, `Declared tls-optional, which changes tls.plaintext-refused: Plain text is served. Reason: see\x1b the manual`+"\n")
		_, stdout, _ = onEvidence(append(args, "-o", "json")...)
		assert.Regexp(t, `"declarations": ?\[\s*\{\s*"name": ?"tls-optional"`, stdout)
	}
}
