//go:build e2e

package attach_test

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fixture/sandbox"
)

// TestSomeoneElsesDatabaseComesThroughUnchanged has its parts take turns, since each is about the whole cluster.
func TestSomeoneElsesDatabaseComesThroughUnchanged(t *testing.T) {
	c := labUp(t)
	n := newNeighbour(t, c)
	require.NoError(t, kube.Until(t.Context(), c, &appsv1.DeploymentList{}, func(present map[string]*appsv1.Deployment) bool {
		return present["assay-operator"].Status.AvailableReplicas == 1
	}, client.InNamespace(n.Companion())))
	before := n.state(t, c)
	for _, part := range []struct {
		name string
		run  func(*testing.T, cluster, neighbour)
	}{{"refusals", refusals}, {"pass", pass}, {"decoy", decoy}, {"killed", killed}} {
		t.Run(part.name, func(t *testing.T) {
			part.run(t, c, n)
			require.Equal(t, before, n.state(t, c))
		})
	}
}

func sealed(t *testing.T, out string) evidence.Run {
	v, err := evidence.Verify(filepath.Join(out, "latest"))
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	return v.Run
}

func pass(t *testing.T, c cluster, _ neighbour) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir()))))
	defer server.Close()
	out, prefix := t.TempDir(), server.Listener.Addr().String()+"/team"
	c.make(t, `{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: default}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {"unused.test": {"auth": "dXNlcjpzZWNyZXQ="}}}'}}`)
	p := c.behindGateway(t).start(t, "run", "standalone", "--subject", profile(t), "--out", out, "--registry", prefix, "--pull-secret", "default/pull", "--min-scratch", "1Gi")
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(collect, c.List(t.Context(), &pods))
		var pulling []string
		for _, pod := range pods.Items {
			if slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: kube.PullSecretName}) {
				pulling = append(pulling, pod.Labels[kube.LabelRole])
			}
		}
		require.Subset(collect, pulling, []string{"operator", "probe", ""}, "the last is the database's")
	}, patience, tick)
	p.ends(t, 0)

	run := sealed(t, out)
	require.Equal(t, "attach", run.Cluster.Kind)
	var readings []string
	for _, r := range run.Preflight {
		readings = append(readings, r.Name)
	}
	require.ElementsMatch(t, strings.Fields("platform log-space apiserver permissions nodes node-space storage crds operators pull-secret images exec decoy"), readings)
	require.NotEmpty(t, run.Images)
	for _, image := range run.Images {
		require.Equal(t, prefix+"/"+image.Role+"@"+image.Manifest, image.Reference)
		reference, err := name.NewDigest(image.Reference)
		require.NoError(t, err)
		_, err = remote.Get(reference)
		require.NoError(t, err)
	}
	require.Empty(t, c.left(t, run.ID))
}

func refusals(t *testing.T, c cluster, n neighbour) {
	refused := func(t *testing.T, c cluster, want string, args ...string) {
		out := filepath.Join(t.TempDir(), "out")
		p := c.start(t, append([]string{"run", "--out", out, "--min-scratch", "1Gi"}, args...)...).ends(t, 3)
		require.Regexp(t, want, p.stderr.String())
		require.NoDirExists(t, out, "no attempt was begun")
	}
	c.start(t, "preflight", "--min-scratch", "1Gi").ends(t, 0)
	refused(t, c, `node-space: needs at least 1.0 EiB.*node \S+ has \d`, "--min-scratch", "1Ei")
	refused(t, c, "cannot confine its operator, which would act on .*MongoDB", "--subject", profile(t, "namespaced: true", "namespaced: false"))

	refused(t, c, `pull-secret: .*"absent" not found`, "--pull-secret", "default/absent")

	t.Run("permissions", func(t *testing.T) {
		config, err := clientcmd.LoadFromFile(c.kubeconfig)
		require.NoError(t, err)
		config.AuthInfos[config.Contexts[c.context].AuthInfo].Impersonate = "nobody"
		nobody := c
		nobody.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
		require.NoError(t, clientcmd.WriteToFile(*config, nobody.kubeconfig))
		refused(t, nobody, `(?s)the user may not.*delete: namespaces pods .*create: pods/exec`)
		refused(t, nobody, `get, create, patch, delete: podchaos\.chaos-mesh\.org networkchaos`, "--faults", "chaos-mesh")
	})
	t.Run("another version of a CRD", func(t *testing.T) {
		widgets, err := os.ReadFile("testdata/widgets.yaml")
		require.NoError(t, err)
		c.make(t, strings.Replace(string(widgets), "size:", "weight:", 1))
		refused(t, c, widgetCRD+" differs: it lacks v1.size", "--subject", profile(t))
	})
	// A real one that watched all namespaces would take over the neighbour's database.
	t.Run("a pod with an operator's rights that is not confined", func(t *testing.T) {
		c.make(t, fmt.Sprintf(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: rival, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rival}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}
subjects: [{kind: ServiceAccount, name: rival, namespace: default}]
---
apiVersion: v1
kind: Pod
metadata: {name: rival, namespace: default}
spec:
  serviceAccountName: rival
  containers: [{name: operator, image: '%s', env: [{name: WATCH_NAMESPACE, value: ''}]}]
`, n.role(), n.Image(sandbox.RoleAgent)))
		refused(t, c, "the pod default/rival may watch and write db.assay.internal in every namespace")
	})
}

// decoy plays an operator that runs outside the cluster, where no role or pod gives it away. It wakes
// only once the run has begun its scenario.
func decoy(t *testing.T, c cluster, _ neighbour) {
	out := t.TempDir()
	p := c.start(t, "run", "standalone", "--out", out, "--min-scratch", "0")
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		found := c.list(collect, databases, client.MatchingFields{"metadata.name": "decoy"})
		require.Len(collect, found, 1)
		require.Greater(collect, len(c.list(collect, "Namespace.v1.", client.MatchingLabels(found[0].Labels))), 1)
		status := client.RawPatch(types.MergePatchType, []byte(`{"status":{"observedGeneration":1}}`))
		require.NoError(collect, c.Status().Patch(t.Context(), &found[0], status, client.FieldOwner("elsewhere")))
	}, patience, tick)
	p.ends(t, 3)

	run := sealed(t, out)
	require.Equal(t, evidence.Inconclusive, run.Verdict)
	require.Contains(t, strings.Join(run.Problems, "\n"), `another operator, writing as ["elsewhere"], acted on the decoy`)
	require.Empty(t, c.left(t, run.ID))
}
