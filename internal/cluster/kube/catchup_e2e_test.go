//go:build e2e

package kube_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/toolchain"
)

const (
	patience = 2 * time.Minute
	tick     = 50 * time.Millisecond
)

// plane is an etcd on loopback. Its apiservers end a watch after seconds, and forget old versions as soon.
type plane struct {
	t         *testing.T
	tools     *toolchain.Tools
	dir, etcd string
}

func freePort(t *testing.T) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func newPlane(t *testing.T) plane {
	tools, err := toolchain.Ensure(t.Context(), io.Discard)
	require.NoError(t, err)
	p := plane{t, tools, t.TempDir(), fmt.Sprint("http://127.0.0.1:", freePort(t))}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "key"), key, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "tokens"), []byte("token,admin,1,system:masters"), 0o600))
	p.run("etcd", "--unsafe-no-fsync", "--listen-client-urls="+p.etcd, "--advertise-client-urls="+p.etcd, fmt.Sprint("--listen-peer-urls=http://127.0.0.1:", freePort(t)))
	return p
}

func (p plane) run(program string, args ...string) (kill func()) {
	cmd := exec.Command(p.tools.Path(program), args...)
	cmd.Dir = p.dir
	require.NoError(p.t, cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p.t.Cleanup(kill)
	return kill
}

func (p plane) apiserver(port int) (conn *kube.Conn, kill func()) {
	kill = p.run("kube-apiserver", "--etcd-servers="+p.etcd, "--bind-address=127.0.0.1", "--advertise-address=192.0.2.1", fmt.Sprint("--secure-port=", port),
		"--cert-dir=.", "--token-auth-file=tokens", "--service-account-issuer=test", "--service-account-key-file=key", "--service-account-signing-key-file=key",
		"--endpoint-reconciler-type=none", "--min-request-timeout=3", "--etcd-compaction-interval=500ms")
	conn, err := kube.Connect(&rest.Config{Host: fmt.Sprint("https://127.0.0.1:", port), BearerToken: "token", TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	require.NoError(p.t, err)
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		assert.NoError(c, kube.Ready(p.t.Context(), conn.Clientset.Discovery().RESTClient()))
	}, patience, tick)
	return conn, kill
}

// history is what a background watch was told.
type history struct {
	mu    sync.Mutex
	lines []string
}

func (h *history) add(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, line)
}

func (h *history) all() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.lines)
}

func record[T client.Object](t *testing.T, conn *kube.Conn, list client.ObjectList) *history {
	h := &history{}
	require.NoError(t, kube.Background(t.Context(), conn, list, "default", func(c kube.Change[T]) {
		h.add(map[bool]string{false: "+", true: "-"}[c.Deleted] + c.Object.GetName())
	}, func(error) { h.add("gap") }))
	return h
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func TestAWatchOutlivesWhatAnAPIServerDoesToIt(t *testing.T) {
	p, port, ctx := newPlane(t), freePort(t), t.Context()
	conn, kill := p.apiserver(port)
	secret := func(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: named(name)} }
	for _, name := range []string{"again", "gone", "same"} {
		require.NoError(t, conn.Create(ctx, secret(name)))
	}
	events, secrets := record[*corev1.Event](t, conn, &corev1.EventList{}), record[*corev1.Secret](t, conn, &corev1.SecretList{})

	t.Log("a quiet watch of Events expires, while other kinds are written")
	require.Eventually(t, func() bool {
		assert.NoError(t, conn.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "noise"}}))
		return slices.Contains(events.all(), "gap")
	}, patience, tick)
	require.NoError(t, conn.Create(ctx, &corev1.Event{ObjectMeta: named("late"), InvolvedObject: corev1.ObjectReference{Namespace: "default"}}))
	require.Eventually(t, func() bool { return slices.Contains(events.all(), "+late") }, patience, tick)
	require.Equal(t, []string{"+again", "+gone", "+same"}, secrets.all(), "a kind with a cache has no gap")

	t.Log("Secrets change while the apiserver restarts")
	strict, err := kube.FollowEvery[*corev1.Secret](ctx, conn, &corev1.SecretList{})
	require.NoError(t, err)
	kill()
	other, _ := p.apiserver(freePort(t))
	require.NoError(t, other.Delete(ctx, secret("gone")))
	require.NoError(t, other.Delete(ctx, secret("again")))
	require.NoError(t, other.Create(ctx, secret("again")))
	p.apiserver(port)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"+again", "+gone", "+same", "gap", "-again", "+again", "-gone"}, secrets.all())
	}, patience, tick)
	require.NoError(t, other.Create(ctx, secret("after")))
	require.Eventually(t, func() bool { return slices.Contains(secrets.all(), "+after") }, patience, tick)

	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = strict.Until(bounded, func(kube.Change[*corev1.Secret]) bool { return true })
	require.True(t, apierrors.IsResourceExpired(err), "a feed of every version must end, and ended with %v", err)
}
