//go:build e2e

package qualify_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
)

// cacheOperator is one way to ship the operator in testdata/cache.
type cacheOperator struct {
	Group, Image string
	// Role is the kind that grants its rights, and Admits the requests that its webhook must answer.
	Role, Admits string
	Converts     bool
	// Args and Install go into the profile.
	Args, Install string
}

func (c cacheOperator) write(t *testing.T) string {
	dir := t.TempDir()
	for _, file := range []string{"install.yaml", "profile.yaml"} {
		var text bytes.Buffer
		require.NoError(t, template.Must(template.New(file).Delims("<<", ">>").ParseFiles("testdata/cache/"+file)).Execute(&text, c))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), text.Bytes(), 0o600))
	}
	return filepath.Join(dir, "profile.yaml")
}

// pushCacheOperator builds the operator, and returns its tag on a registry and its digest.
func pushCacheOperator(t *testing.T) (tag, digest string) {
	program := filepath.Join(t.TempDir(), "cache")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "./testdata/cache")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	content, err := os.ReadFile(program)
	require.NoError(t, err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "cache", Mode: 0o755, Size: int64(len(content))}))
	_, err = archive.Write(content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }, tarball.WithCompressedCaching)
	require.NoError(t, err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
	require.NoError(t, err)
	image, err = mutate.AppendLayers(image, layer)
	require.NoError(t, err)

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	ref, err := name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/cache:1.0")
	require.NoError(t, err)
	require.NoError(t, remote.Write(ref, image))
	hash, err := image.Digest()
	require.NoError(t, err)
	return ref.String(), hash.String()
}

// TestAnotherOperator installs manifests that were not written for the harness, and runs their pods as stand-ins.
func TestAnotherOperator(t *testing.T) {
	t.Parallel()
	tag, digest := pushCacheOperator(t)
	const confined = `"--namespace={{ .Namespace }}"`
	harmed := map[string]string{
		"stale.view-served":        "pass: later states of the deletion (1)",
		"stale.no-wrongful-delete": "fail: the operator deleted persistentvolumeclaims/data-db-0",
		"stale.converges":          "fail: cannot go on as it was",
	}
	for title, c := range map[string]struct {
		operator  cacheOperator
		scenarios []string
		exit      int
		// others are the checks that do not pass, with their verdict and a part of what they observed.
		others map[string]string
	}{
		"moved, with Roles": {
			cacheOperator{Group: "moved.assay.internal", Role: "Role", Admits: "CREATE, UPDATE", Args: confined, Install: "namespaced: true"},
			[]string{"stale-apiserver", "teardown", "--suite=2"}, 0,
			map[string]string{"shutdown.clean": "skipped: stand-ins"},
		},
		"fixed and cluster-wide, with a conversion webhook": {
			cacheOperator{Group: "fixed.assay.internal", Role: "ClusterRole", Admits: "CREATE, DELETE", Converts: true, Install: "namespace: cache-system"},
			[]string{"teardown"}, 0,
			map[string]string{"teardown.operator-down": "skipped: its webhook must answer"},
		},
		"beside its databases, and careless": {
			cacheOperator{Group: "shared.assay.internal", Role: "Role", Admits: "CREATE", Args: confined + ", --careless", Install: "namespaced: true\n  shareNamespace: true"},
			[]string{"stale-apiserver"}, 1,
			harmed,
		},
		"careless, with the proxy as the past": {
			cacheOperator{Group: "proxied.assay.internal", Role: "Role", Admits: "CREATE", Args: confined + ", --careless", Install: "namespaced: true"},
			[]string{"stale-apiserver", "--stale-by=proxy"}, 1,
			harmed,
		},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			c.operator.Image = tag
			t.Cleanup(func() { removeDefinition(t, "caches."+c.operator.Group) })
			out := t.TempDir()
			args := append([]string{"run", "--subject", c.operator.write(t), "--out", out, "--lab", sharedLab(t)}, c.scenarios...)
			require.Equal(t, c.exit, start(t, assay(t), args...).exitCode())

			latest := filepath.Join(out, "latest")
			v := intact(t, latest)
			operator, _ := v.Run.Image(evidence.RoleOperator)
			assert.Equal(t, digest, operator.Manifest)
			assert.True(t, v.Run.StandIns)
			for _, s := range v.Scenarios {
				assert.Empty(t, s.Problems)
				for _, check := range s.Checks {
					want := "pass: "
					for _, wants := range []map[string]string{cacheSkips, c.others} {
						if wants[check.ID] != "" {
							want = wants[check.ID]
						}
					}
					verdict, observed, _ := strings.Cut(want, ": ")
					assert.EqualValues(t, verdict, check.Verdict, "%s: %s", check.ID, check.Observed)
					assert.Contains(t, check.Observed, observed, check.ID)
				}
			}
			var webhooks admissionv1.MutatingWebhookConfigurationList
			require.NoError(t, connect(t).List(t.Context(), &webhooks, client.MatchingLabels{kube.LabelRun: v.Run.ID}))
			assert.Empty(t, webhooks.Items)

			verify := start(t, assay(t), "verify", latest)
			assert.Zero(t, verify.exitCode())
			assert.Contains(t, verify.printed.String(), "stand-ins")
			for _, report := range []string{evidence.ReportMarkdown, evidence.ReportHTML} {
				text, err := os.ReadFile(filepath.Join(latest, report))
				require.NoError(t, err)
				assert.Contains(t, string(text), "Stand-in pods")
			}
		})
	}
}

// cacheSkips are what the profile does not allow, however the operator is shipped.
var cacheSkips = map[string]string{
	"stale.data-intact":        "skipped: stand-ins",
	"teardown.cleanup-retried": "skipped: stand-ins",
	"teardown.failed-create":   "skipped: create-failing",
	"teardown.retrying-create": "skipped: obstruct",
	"teardown.create-resumes":  "skipped: obstruct",
}

func removeDefinition(t *testing.T, name string) {
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	crd.SetName(name)
	assert.NoError(t, client.IgnoreNotFound(connect(t).Delete(context.WithoutCancel(t.Context()), crd)))
}
