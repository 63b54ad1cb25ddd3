package runflags

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/scenarios"
)

// variant returns the flag for a profile that changes the built-in one.
func variant(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte("extends: builtin:operator\n"+text), 0o644))
	return "--subject=" + path
}

func parsed(t *testing.T, flags ...string) *run.Request {
	r := run.NewRequest()
	require.NoError(t, Parse(r, flags))
	return r
}

func TestFlagsReplaceTheProfilesChoices(t *testing.T) {
	profile := variant(t, "suite: 2\nsizes: [3, 4, 3]\nnodes: 5\nvariables: {tag: old}")
	o, err := parsed(t, profile).Options()
	require.NoError(t, err)
	assert.Equal(t, []any{2, []int{3, 4, 3}, 5, "old"}, []any{o.Suite, o.SizesInForce(), o.Subject.Nodes, o.Subject.Variables["tag"]})
	assert.Nil(t, o.Sizes, "the profile's own sizes are in its hash already")

	o, err = parsed(t, profile, "--suite=1", "--sizes=3,5,3", "--nodes=1", "--set=tag=a,b=c").Options()
	require.NoError(t, err)
	assert.Equal(t, []any{1, []int{3, 5, 3}, 1, "a,b=c"}, []any{o.Suite, o.SizesInForce(), o.Subject.Nodes, o.Subject.Variables["tag"]})
	o, err = parsed(t, profile, "--sizes=3,5,3").ForNames([]string{"chaos", "scaling"})
	require.NoError(t, err)
	assert.Subset(t, o.Scenarios[0].Checks, []string{"scale.3-5", "scale.5-3"})
	assert.Contains(t, o.Scenarios[1].Checks, "chaos.volumes-released")
}

func TestAProgramsScenariosDecideItsSuite(t *testing.T) {
	own := []scenarios.Scenario{{Name: "own"}}
	newest, err := scenarios.Suite(scenarios.NewestSuite)
	require.NoError(t, err)
	sized, err := scenarios.WithSizes(newest, []int{3, 4, 3})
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
		"the newest":       {list: newest, flags: []string{"--suite=2"}, suite: 2},
		"only its own":     {list: own, suite: 1},
		"its own, by flag": {list: own, flags: []string{"--suite=2"}, suite: 2},
		"its own sizes":    {list: sized, suite: 2, sizes: []int{3, 4, 3}},
		"sizes by flag":    {list: scenarios.Builtin(), flags: []string{"--sizes=5,3,5"}, suite: 1, sizes: []int{5, 3, 5}},

		"a mix":           {list: append(scenarios.Builtin()[:1], newest[1]), refusal: "the scenario cluster is from suite 2, but the scenario standalone asks for suite 1"},
		"another suite":   {list: scenarios.Builtin(), flags: []string{"--suite=2"}, refusal: "is from suite 1, but --suite asks for suite 2"},
		"no such suite":   {list: []scenarios.Scenario{{Name: "own", Suite: 99}}, refusal: "there is no suite 99"},
		"other sizes":     {list: sized, flags: []string{"--sizes=3,5,3"}, refusal: "was given the sizes 3,4,3"},
		"not our scaling": {list: foreign, flags: []string{"--sizes=3,5,3"}, refusal: "cannot take the sizes 3,5,3"},
	} {
		o, err := parsed(t, append(tc.flags, variant(t, "suite: 2"))...).ForScenarios(tc.list)
		if tc.refusal != "" {
			assert.ErrorContains(t, err, tc.refusal, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, tc.suite, o.Suite, name)
		assert.Equal(t, tc.sizes, o.Sizes, name)
		if tc.sizes != nil {
			scaling := o.Scenarios[slices.IndexFunc(o.Scenarios, func(s scenarios.Scenario) bool { return s.Name == catalog.Scaling })]
			assert.Equal(t, tc.sizes, catalog.SizesOf(scaling.Name, scaling.Checks), name)
		}
	}
}

func TestAProgramKeepsItsWrapperOfScaling(t *testing.T) {
	scaling, err := scenarios.Named("scaling")
	require.NoError(t, err)
	scaling.Run = func(context.Context, *scenarios.T) error { return io.EOF }
	o, err := parsed(t).ForScenarios([]scenarios.Scenario{scaling})
	require.NoError(t, err)
	assert.Equal(t, io.EOF, o.Scenarios[0].Run(t.Context(), nil))
}
