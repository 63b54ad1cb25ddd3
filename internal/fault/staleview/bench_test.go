//go:build e2e

package staleview

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/image"
)

// bench is the shared lab, with a tunnel to the addresses inside it.
type bench struct {
	t      *testing.T
	lab    *lab.Lab
	conn   *kube.Conn
	roots  *x509.CertPool
	inside *tunnel.Dialer
}

func newBench(t *testing.T) *bench {
	name := os.Getenv("ASSAY_TEST_LAB")
	require.NotEmpty(t, name, "ASSAY_TEST_LAB must name a running lab")
	l, err := lab.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	b := &bench{t: t, lab: l, roots: x509.NewCertPool()}
	b.conn, err = kube.Connect(l.RESTConfig())
	require.NoError(t, err)
	require.True(t, b.roots.AppendCertsFromPEM(l.RESTConfig().CAData))

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace(t), Name: "tunnel"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: agentImage(t)}}},
	}
	eventually(t, func() error { return b.conn.Create(t.Context(), pod) })
	require.NoError(t, kube.Until(t.Context(), b.conn, &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool {
		return pods[pod.Name] != nil && pods[pod.Name].Status.Phase == corev1.PodRunning
	}, client.InNamespace(pod.Namespace)))
	b.inside = tunnel.NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		return b.conn.Exec(ctx, pod.Namespace, pod.Name, []string{"/assay-agent", "tunnel"}, in, out)
	})
	t.Cleanup(b.inside.Close)
	return b
}

func agentImage(t *testing.T) string {
	cache, err := toolchain.CacheDir()
	require.NoError(t, err)
	store, err := image.Open(cache)
	require.NoError(t, err)
	bin, err := filepath.Abs("../../../bin")
	require.NoError(t, err)
	pin, err := store.Builtin(t.Context(), image.Agent, image.Sources{BinDir: bin})
	require.NoError(t, err)
	return pin.Reference
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, try()) }, time.Minute, 50*time.Millisecond)
}

func (b *bench) make(t *testing.T, o client.Object) {
	require.NoError(t, b.conn.Create(t.Context(), o))
	t.Cleanup(func() { assert.NoError(t, b.conn.Delete(context.WithoutCancel(t.Context()), o)) })
}

func (b *bench) namespace(t *testing.T) string {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "stale-test-"}}
	b.make(t, ns)
	eventually(t, func() error {
		return b.conn.Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: clusterCA}, new(corev1.ConfigMap))
	})
	return ns.Name
}

func (b *bench) defineWidgets() schema.GroupVersionResource {
	widgets := schema.GroupVersionResource{Group: "t" + rand.String(8) + ".assay.internal", Version: "v1", Resource: "widgets"}
	crd := new(unstructured.Unstructured)
	require.NoError(b.t, crd.UnmarshalJSON([]byte(strings.ReplaceAll(`{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.GROUP"},
		"spec": {"group": "GROUP", "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},
			"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}
	}`, "GROUP", widgets.Group))))
	b.make(b.t, crd)
	eventually(b.t, func() error {
		_, err := b.conn.RESTMapper().KindFor(widgets)
		return err
	})
	return widgets
}

// token returns that of a new account, which may do everything in the namespace or nothing.
func (b *bench) token(t *testing.T, namespace, name string, granted bool) string {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	b.make(t, &corev1.ServiceAccount{ObjectMeta: meta})
	if granted {
		b.make(t, &rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
		})
	}
	token, err := b.conn.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	return token.Status.Token
}

// connect reaches a lagging apiserver directly, and otherwise starts a proxy that shows the view.
func (b *bench) connect(t *testing.T, e *endpoint, view apiproxy.View) {
	if view.Upstream != "" {
		e.url, e.release = "https://"+view.Upstream, e.source.Resume
		e.client = &http.Client{Transport: &http.Transport{DialContext: b.inside.DialContext, TLSClientConfig: &tls.Config{RootCAs: b.roots}}}
		return
	}
	proxy := apiproxy.New(strings.TrimPrefix(b.conn.Config.Host, "https://"), b.roots, apiproxy.Hidden{})
	front, back := httptest.NewServer(proxy), httptest.NewServer(proxy.Control(nil))
	control := apiproxy.NewClient(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, back.Listener.Addr().String())
	})
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		assert.NoError(t, control.Mark(ctx, trace.MarkEnd))
		recorded, err := control.Trace(ctx, 0)
		assert.NoError(t, errors.Join(err, recorded.Complete()))
		front.Close()
		back.Close()
		proxy.Close()
	})
	require.NoError(t, control.Show(t.Context(), trace.MarkHold, view))
	e.url, e.client = front.URL, front.Client()
	e.release = func(ctx context.Context) error { return control.Show(ctx, trace.MarkRelease, apiproxy.View{}) }
}
