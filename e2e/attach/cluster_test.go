//go:build e2e

// Package attach_test treats a running lab as a cluster of the user's.
package attach_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/subject"
)

const (
	binDir    = "../../bin"
	patience  = 4 * time.Minute
	tick      = 250 * time.Millisecond
	widgetCRD = "widgets.attach.assay.internal"

	crds      = "CustomResourceDefinition.v1.apiextensions.k8s.io"
	databases = "MongoDB.v1alpha1.db.assay.internal"
)

var clusterWide = []string{
	"Namespace.v1.", crds, "ClusterRole.v1.rbac.authorization.k8s.io", "ClusterRoleBinding.v1.rbac.authorization.k8s.io",
	"ValidatingAdmissionPolicy.v1.admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding.v1.admissionregistration.k8s.io",
}

// cluster is the lab, known only by the kubeconfig that 'assay lab up' prints too.
type cluster struct {
	*kube.Conn
	lab, kubeconfig, context string
}

func labUp(t *testing.T) cluster {
	c := cluster{lab: os.Getenv("ASSAY_TEST_LAB"), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NotEmpty(t, c.lab, "run this with 'make e2e'")
	printed, err := exec.Command(binDir+"/assay", "lab", "kubeconfig", "--name", c.lab).Output()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(c.kubeconfig, printed, 0o600))
	loaded, err := clientcmd.Load(printed)
	require.NoError(t, err)
	c.context = loaded.CurrentContext
	config, err := attach.LoadContext(c.kubeconfig, c.context)
	require.NoError(t, err)
	c.Conn, err = kube.Connect(config)
	require.NoError(t, err)
	return c
}

// behindGateway puts a proxy before the cluster that upgrades a connection only to a WebSocket.
func (c cluster) behindGateway(t *testing.T) cluster {
	target, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	trust, err := rest.TLSConfigFor(c.Config)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = &http.Transport{TLSClientConfig: trust}, -1, log.New(io.Discard, "", 0)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if upgrade := r.Header.Get("Upgrade"); upgrade != "" && upgrade != "websocket" {
			http.Error(w, "no "+upgrade+" here", http.StatusBadRequest)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(gateway.Close)
	c.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"gateway": {Server: gateway.URL}},
		Contexts: map[string]*clientcmdapi.Context{c.context: {Cluster: "gateway"}},
	}, c.kubeconfig))
	return c
}

// process is an assay that is attached to the cluster.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (c cluster) start(t *testing.T, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), binDir+"/assay", append(args, "--cluster", "attach", "--context", c.context)...)}
	p.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "DOCKER_CONFIG="+t.TempDir())
	p.Stdout, p.Stderr = &p.stdout, io.MultiWriter(&p.stderr, t.Output())
	require.NoError(t, p.Start())
	return p
}

func (p *process) ends(t *testing.T, code int) *process {
	t.Helper()
	_ = p.Wait()
	t.Log(p.stdout.String())
	require.Equal(t, code, p.ProcessState.ExitCode())
	return p
}

// profile writes the built-in profile with one more CRD, which the lab lacks, and with replacements.
func profile(t *testing.T, replacements ...string) string {
	widgets, err := filepath.Abs("testdata/widgets.yaml")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "subject.yaml")
	edit := strings.NewReplacer(append(replacements, "[builtin:operator]", "[builtin:operator, '"+widgets+"']")...)
	require.NoError(t, os.WriteFile(path, []byte(edit.Replace(string(fixtures.BuiltinProfile))), 0o600))
	return path
}

func (c cluster) list(t require.TestingT, kind string, opts ...client.ListOption) []metav1.PartialObjectMetadata {
	gvk, _ := schema.ParseKindArg(kind)
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	require.NoError(t, c.List(context.Background(), list, opts...))
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(*gvk)
	}
	return list.Items
}

// left names the cluster-wide objects that have a run's label.
func (c cluster) left(t *testing.T, run string) (names []string) {
	for _, kind := range clusterWide {
		for _, o := range c.list(t, kind, client.MatchingLabels{kube.LabelRun: run}) {
			names = append(names, o.Name)
		}
	}
	return names
}

// make creates objects until the test ends, and returns the first.
func (c cluster) make(t *testing.T, manifests string) *unstructured.Unstructured {
	objects, err := subject.ParseManifests([]byte(manifests))
	require.NoError(t, err)
	for _, o := range objects {
		require.NoError(t, c.Create(t.Context(), o))
		t.Cleanup(func() { c.remove(t, o) })
	}
	return objects[0]
}

func (c cluster) remove(t *testing.T, o *unstructured.Unstructured) {
	require.NoError(t, client.IgnoreNotFound(c.Delete(context.Background(), o)))
	assert.Eventually(t, func() bool {
		return apierrors.IsNotFound(c.Get(context.Background(), client.ObjectKeyFromObject(o), o.DeepCopy()))
	}, patience, tick)
}
