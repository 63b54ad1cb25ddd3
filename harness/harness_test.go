package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/scenarios"
)

func TestEveryBuiltinScenarioIsValid(t *testing.T) {
	for number := 1; number <= scenarios.NewestSuite; number++ {
		suite, err := scenarios.Suite(number)
		require.NoError(t, err)
		sized, err := scenarios.WithSizes(suite, []int{5, 3, 4})
		require.NoError(t, errors.Join(err, validate(suite), validate(sized)))
	}
	relabelled := scenarios.Builtin()
	for i := range relabelled {
		relabelled[i].Suite = 2
	}
	require.ErrorContains(t, validate(relabelled), `"chaos": a built-in scenario with other checks`)
	_, err := scenarios.Named("standalon")
	require.ErrorContains(t, err, "they are standalone, cluster")
}

func TestBadInputIsRefusedBeforeAnAttempt(t *testing.T) {
	bin, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(filepath.Join(bin, "assay-agent"), nil, 0o755))
	t.Setenv("PATH", t.TempDir())
	builtin, err := scenarios.Named("cluster")
	require.NoError(t, err)
	for want, change := range map[string]func(*Options, *scenarios.Scenario){
		"lower-case letters":     func(_ *Options, s *scenarios.Scenario) { s.Name = "my_own" },
		"a folder of that name":  func(_ *Options, s *scenarios.Scenario) { s.Name = "inputs" },
		"given twice":            func(_ *Options, s *scenarios.Scenario) { s.Name = "cluster" },
		"built-in scenario with": func(_ *Options, s *scenarios.Scenario) { s.Name = "chaos" },
		"has no Run":             func(_ *Options, s *scenarios.Scenario) { s.Run = nil },
		"positive Timeout":       func(_ *Options, s *scenarios.Scenario) { s.Timeout = 0 },
		"declare its Checks":     func(_ *Options, s *scenarios.Scenario) { s.Checks = nil },
		"every scenario gets":    func(_ *Options, s *scenarios.Scenario) { s.Checks = []string{"cleanup.complete"} },
		"nor on PATH":            func(o *Options, _ *scenarios.Scenario) { o.BinDir = "" },
		"nowhere/assay-agent":    func(o *Options, _ *scenarios.Scenario) { o.BinDir = "nowhere" },
		"gone.yaml":              func(o *Options, _ *scenarios.Scenario) { o.Subject = "gone.yaml" },
		"other.yaml": func(o *Options, _ *scenarios.Scenario) {
			o.Subject, o.Flags = "gone.yaml", []string{"--subject=other.yaml", "-o=json"}
		},
		"--lab is only for":           func(o *Options, _ *scenarios.Scenario) { o.Lab, o.Flags = "mine", []string{"--cluster=kind"} },
		"unknown flag: --nope":        func(o *Options, _ *scenarios.Scenario) { o.Flags = []string{"--nope"} },
		`"chaos" is not a flag`:       func(o *Options, _ *scenarios.Scenario) { o.Flags = []string{"chaos"} },
		"more shards than the 2":      func(o *Options, _ *scenarios.Scenario) { o.Flags = []string{"--shard=1/3"} },
		"scratch: needs at least 1.0": func(o *Options, _ *scenarios.Scenario) { o.Flags = []string{"--min-scratch=1Ei"} },
	} {
		o := Options{BinDir: bin, Out: out}
		s := scenarios.Scenario{Name: "own", Checks: []string{"own.works"}, Timeout: time.Minute, Run: func(context.Context, *scenarios.T) error { return nil }}
		change(&o, &s)
		result, err := Run(t.Context(), o, builtin, s)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, result)
	}
	_, err = Run(t.Context(), Options{BinDir: bin, Out: out})
	assert.ErrorContains(t, err, "no scenario to run")
	assert.NoDirExists(t, out)
}
