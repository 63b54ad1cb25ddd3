//go:build e2e

package qualify_test

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fixture/sandbox"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

const password = "a-password-that-an-init-container-logs"

func writeProfile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// TestEveryGenericCheckCanFail does for real what each of them forbids.
func TestEveryGenericCheckCanFail(t *testing.T) {
	t.Parallel()
	profile := writeProfile(t, string(fixtures.BuiltinProfile))
	s, err := subject.Load(profile)
	require.NoError(t, err)
	held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/never"}}}
	misbehave := func(ctx context.Context, st *scenarios.T) error {
		held.Namespace = st.Namespace()
		return errors.Join(
			runAndDeleteLeakyPod(ctx, st),
			replaceOperatorPod(ctx, st),
			st.Client().Create(ctx, held),
			os.WriteFile(profile, []byte("# changed"), 0o600),
		)
	}
	result, err := run.Run(t.Context(), run.Options{
		Subject: s, Scenarios: []scenarios.Scenario{{Name: "misbehave", Timeout: 5 * time.Minute, Run: misbehave}},
		BinDir: binDir(t), Lab: sharedLab(t), Out: t.TempDir(), Scratch: t.TempDir(), Parallel: 1, Timeout: time.Hour, Progress: t.Output(),
	})
	require.NoError(t, err)
	require.NoError(t, connect(t).Patch(t.Context(), held, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))),
		"the harness must not have stripped the finalizer")

	v := intact(t, result.Dir)
	require.Empty(t, v.Scenarios[0].Problems)
	for id, cause := range map[string]string{
		"image.running-digest": "leaky/mongod ran",
		"inputs.unchanged":     "profile.yaml changed",
		"logs.no-secrets":      "the log of leaky/init holds account/password",
		"operator.no-crash":    "ended unasked",
		"cleanup.complete":     "example.com/never",
	} {
		c := checkOf(t, v.Scenarios[0], id)
		assert.Equal(t, evidence.Fail, c.Verdict, "%s: %s", id, c.Observed)
		assert.Contains(t, c.Observed, cause)
	}
	for _, file := range v.Run.Files {
		data, err := os.ReadFile(filepath.Join(result.Dir, file.Path))
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(data), base64.StdEncoding.EncodeToString([]byte(password))), file.Path)
	}
}

// runAndDeleteLeakyPod runs, in the companion namespace, an init container that logs a password in
// base64, and then another image where the database's should be.
func runAndDeleteLeakyPod(ctx context.Context, st *scenarios.T) error {
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: st.Companion(), Name: name} }
	pod := &corev1.Pod{ObjectMeta: meta("leaky"), Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{{
			Name: "init", Image: st.Image(subject.RoleDatabase),
			// Asked to, mongod prints its configuration and exits.
			Command: []string{"mongod", "--outputConfig", "--dbpath", base64.StdEncoding.EncodeToString([]byte(password))},
		}},
		Containers: []corev1.Container{{Name: "mongod", Image: st.Image(sandbox.RoleAgent)}},
	}}
	secret := &corev1.Secret{ObjectMeta: meta("account"), StringData: map[string]string{"password": password}}
	return errors.Join(st.Client().Create(ctx, secret), st.Client().Create(ctx, pod), deleteOnceReady(ctx, st, client.MatchingFields{"metadata.name": pod.Name}))
}

func replaceOperatorPod(ctx context.Context, st *scenarios.T) error {
	return deleteOnceReady(ctx, st, client.MatchingLabels{kube.LabelRole: subject.RoleOperator})
}

func deleteOnceReady(ctx context.Context, st *scenarios.T, selector client.ListOption) error {
	var ready *corev1.Pod
	if err := kube.Until(ctx, st.Client(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool {
		for _, pod := range pods {
			if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Ready {
				ready = pod
			}
		}
		return ready != nil
	}, client.InNamespace(st.Companion()), selector); err != nil {
		return err
	}
	if err := st.Client().Delete(ctx, ready); err != nil {
		return err
	}
	return kube.Until(ctx, st.Client(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool { return len(pods) == 0 },
		kube.Named(ready.Namespace, ready.Name)...)
}

// TestTheProfileDecides shows that the runner knows the operator by nothing else: where the profile is
// wrong the checks fail, and where it is silent they are skipped.
func TestTheProfileDecides(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit     func(string) string
		exit     int
		verdicts map[string]evidence.Verdict
	}{
		"more members than asked for": {
			strings.NewReplacer("members: {{ .Members }}\n      image", "members: 3\n      image").Replace, 1,
			map[string]evidence.Verdict{"members.healthy": evidence.Fail, "renewal.leaf": evidence.Inconclusive},
		},
		"a counter that stands still and a rotation that shuts old clients out": {
			strings.NewReplacer("[mongodb_inserts_total]", "[mongodb_up]", "{caGeneration: {{ .Serial }}}}\n    done: *ready",
				"{caGeneration: 1, caOverlap: 1s}}\n    done: self.status.tls.caGeneration == 1 && !has(self.status.tls.overlapUntil)").Replace, 1,
			map[string]evidence.Verdict{
				"monitoring.live": evidence.Fail, "renewal.leaf": evidence.Pass, "renewal.ca-overlap": evidence.Fail, "renewal.under-traffic": evidence.Fail,
			},
		},
		"no renewals": {
			func(profile string) string {
				return regexp.MustCompile(`(?m)^  (renew|rotate-ca):\n(    .*\n)+`).ReplaceAllString(profile, "")
			}, 0,
			map[string]evidence.Verdict{"monitoring.live": evidence.Pass, "renewal.leaf": evidence.Skipped, "renewal.under-traffic": evidence.Skipped},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, profile := t.TempDir(), writeProfile(t, c.edit(string(fixtures.BuiltinProfile)))
			require.Equal(t, c.exit, start(t, assay(t), "run", "standalone", "--subject", profile, "--out", out, "--lab", sharedLab(t)).exitCode())
			ran := intact(t, filepath.Join(out, "latest")).Scenarios[0]
			for id, want := range c.verdicts {
				assert.Equal(t, want, checkOf(t, ran, id).Verdict, id)
			}
		})
	}
}
