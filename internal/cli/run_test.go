package cli

import (
	"os"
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
		`did you mean "resize"`:     {"explore", "resise"},
		"--budget 2h0m0s":           {"explore", "--budget", "2h"},
		"--keep would leave":        {"explore", "--keep"},
		"reading the plan":          {"replay", "gone.yaml"},
		`kind is "Subject"`:         {"replay", "../../fixtures/subjects/builtin.yaml"},
		"use text or json":          {"list", "-o", "xml"},
		`unknown command "qualify"`: {"qualify"},
	} {
		code, stdout, stderr := onEvidence(args...)
		require.Equal(t, exitUsage, code, args)
		require.Empty(t, stdout)
		require.Contains(t, stderr, want)
	}
}

func TestAClusterIsNeverGuessed(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte("current-context: prod\ncontexts: [{name: prod, context: {cluster: none}}]\n"), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	for _, command := range []string{"run", "preflight", "clean"} {
		for want, args := range map[string][]string{
			"never takes the current context; the kubeconfig has prod": {"--cluster", "attach"},
			"--context prd: no such context":                           {"--cluster", "attach", "--context", "prd"},
			"--context is only for --cluster attach":                   {"--context", "prod"},
			"--kubeconfig is only for --cluster attach":                {"--cluster", "kind", "--kubeconfig", kubeconfig},
			"gone.yaml": {"--cluster", "attach", "--context", "prod", "--kubeconfig", "gone.yaml"},
		} {
			code, _, stderr := onEvidence(append([]string{command}, args...)...)
			require.Equal(t, exitUsage, code, args)
			require.Contains(t, stderr, want)
		}
	}
	for want, args := range map[string][]string{
		"--lab is only for --cluster lab":      {"--cluster", "kind", "--lab", "x"},
		"is not of the form HOST":              {"--cluster", "attach", "--registry", "team"},
		"only the lab has a lagging apiserver": {"--cluster", "kind", "--stale-by", "apiserver"},
	} {
		code, _, stderr := onEvidence(append([]string{"run"}, args...)...)
		require.Equal(t, exitUsage, code, args)
		require.Contains(t, stderr, want)
	}
}

func TestKindWithoutAnEngineIsRefusedBeforeAnAttempt(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")
	t.Setenv("ASSAY_CACHE", filepath.Join(dir, "cache"))
	code, _, stderr := onEvidence("run", "--cluster", "kind", "--out", filepath.Join(dir, "out"))
	require.Equal(t, exitNoVerdict, code)
	require.Contains(t, stderr, "none of docker, podman and nerdctl is on PATH")
	require.NotContains(t, stderr, "root")
	made, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, made)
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
