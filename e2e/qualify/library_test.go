//go:build e2e

package qualify_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/harness"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/e2eframework"
)

// brief is a scenario of a user's own that makes no database. Its check ends with the given error once
// there are an operator and a password, which the checks of every scenario need to have seen.
func brief(name string, outcome error) scenarios.Scenario {
	return scenarios.Scenario{Name: name, Checks: []string{"own.check"}, Timeout: 3 * time.Minute, Run: func(ctx context.Context, t *scenarios.T) error {
		secret := &corev1.Secret{StringData: map[string]string{"password": rand.Text()}}
		secret.Namespace, secret.Name = t.Namespace(), "own"
		if err := t.Client().Create(ctx, secret); err != nil {
			return err
		}
		err := scenarios.Await(ctx, "the operator", 2*time.Minute, func(ctx context.Context) error {
			var pods corev1.PodList
			err := t.Client().List(ctx, &pods, client.InNamespace(t.Companion()), client.MatchingFields{"status.phase": "Running"})
			if err == nil && len(pods.Items) == 0 {
				return errors.New("no pod runs")
			}
			return err
		})
		if err == nil {
			t.Check(ctx, "own.check", "what the test asks for", func() (string, error) { return "the operator runs", outcome })
		}
		return err
	}}
}

func TestOnlyAPassingScenarioPassesAsAFeature(t *testing.T) {
	const outVariable = "ASSAY_TEST_FEATURES_OUT"
	t.Parallel()
	if out := os.Getenv(outVariable); out != "" {
		unsupported := brief("skipped", nil)
		unsupported.Needs = []string{"no-such-operation"}
		var all []features.Feature
		for _, s := range []scenarios.Scenario{
			brief("pass", nil), brief("fail", scenarios.Violation("it must not")), brief("inconclusive", errors.New("not observed")), unsupported,
		} {
			all = append(all, e2eframework.Feature(s, harness.Options{Lab: sharedLab(t), BinDir: binDir(t), Out: filepath.Join(out, s.Name)}))
		}
		env.NewWithConfig(envconf.New().WithParallelTestEnabled()).TestInParallel(t, all...)
		return
	}
	out := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), outVariable+"="+out)
	printed, err := child.CombinedOutput()
	require.EqualError(t, err, "exit status 1", "%s", printed)
	for verdict, want := range map[evidence.Verdict]string{evidence.Pass: "PASS", evidence.Fail: "FAIL", evidence.Inconclusive: "FAIL", evidence.Skipped: "FAIL"} {
		assert.Contains(t, string(printed), fmt.Sprintf("--- %s: %s/%s/passes", want, t.Name(), verdict))
		assert.Equal(t, verdict, intact(t, filepath.Join(out, string(verdict), "latest")).Scenarios[0].Verdict)
	}
}

func TestFailFastStopsAtTheFirstFailedCheck(t *testing.T) {
	t.Parallel()
	// Only the stop can end these two before their timeouts.
	endless := func(s scenarios.Scenario) scenarios.Scenario {
		run := s.Run
		s.Run = func(ctx context.Context, t *scenarios.T) error {
			err := run(ctx, t)
			<-ctx.Done()
			return errors.Join(err, context.Cause(ctx))
		}
		return s
	}
	options := harness.Options{Lab: sharedLab(t), BinDir: binDir(t), Out: t.TempDir(), Flags: []string{"--fail-fast", "--parallel=2"}, Progress: t.Output()}
	result, err := harness.Run(t.Context(), options, endless(brief("sound", nil)), endless(brief("broken", scenarios.Violation("it is broken"))), brief("later", nil))
	require.Error(t, err)

	v := intact(t, result.Dir)
	assert.Equal(t, evidence.Fail, v.Run.Verdict)
	assert.Equal(t, []string{"later"}, v.Run.NotRun)
	require.Len(t, v.Scenarios, 2)
	for i, want := range []evidence.Verdict{evidence.Inconclusive, evidence.Fail} {
		s := v.Scenarios[i]
		assert.Equal(t, want, s.Verdict, s.Scenario)
		assert.Contains(t, s.Problems, "stopped: --fail-fast, after own.check failed in broken")
		assert.Equal(t, evidence.Pass, checkOf(t, s, "cleanup.complete").Verdict, s.Scenario)
	}
}

func TestRealShardsJoinAtTheGate(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, scenarios: [first]}"), 0o644))
	var dirs []string
	var image evidence.Image
	for _, part := range []string{"1/2", "2/2"} {
		options := harness.Options{Lab: sharedLab(t), BinDir: binDir(t), Out: out, Flags: []string{"--shard", part}, Progress: t.Output()}
		result, err := harness.Run(t.Context(), options, brief("first", nil), brief("second", nil))
		require.NoError(t, err)
		require.Len(t, result.Scenarios, 1)
		dirs = append(dirs, result.Dir)
		image, _ = result.Run.Image(evidence.RoleOperator)
	}
	gate := []string{"gate", "--image", image.Manifest, "--policy", policy, "--attempts", filepath.Join(out, "attempts.jsonl")}
	assert.Zero(t, start(t, assay(t), append(gate, dirs...)...).exitCode())
	half := start(t, assay(t), append(gate, dirs[0])...)
	assert.Equal(t, 1, half.exitCode())
	assert.Contains(t, half.printed.String(), "the shard 2/2 that goes with")
}
