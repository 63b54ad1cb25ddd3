package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadUsageExitsWith2(t *testing.T) {
	for want, args := range map[string][]string{
		`did you mean "standalone"`: {"run", "standalon"},
		"unknown flag: --nope":      {"run", "--nope"},
		"write a size such as 16Gi": {"run", "--min-scratch", "lots"},
		"--parallel 0":              {"run", "--parallel", "0"},
		"--cluster cloud":           {"run", "--cluster", "cloud"},
		"use assay or chaos-mesh":   {"run", "--faults", "litmus"},
		"has no Chaos Mesh":         {"run", "--faults", "chaos-mesh"},
		"gone.yaml":                 {"run", "--subject", "gone.yaml"},
		"use text or json":          {"list", "-o", "xml"},
		`unknown command "qualify"`: {"qualify"},
	} {
		code, stdout, stderr := onEvidence(args...)
		require.Equal(t, exitUsage, code, args)
		require.Empty(t, stdout)
		require.Contains(t, stderr, want)
	}
}

func TestPreflightRefusesBeforeAnythingStarts(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ASSAY_CACHE", filepath.Join(dir, "cache"))
	scratch := []string{"--scratch", filepath.Join(dir, "scratch"), "--min-scratch", "1Ei"}
	for _, args := range [][]string{{"run", "--out", filepath.Join(dir, "out")}, {"preflight"}} {
		code, _, stderr := onEvidence(append(args, scratch...)...)
		require.Equal(t, exitNoVerdict, code)
		require.Contains(t, stderr, "scratch: needs at least 1.0 EiB")
	}
	made, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Empty(t, made)
}
