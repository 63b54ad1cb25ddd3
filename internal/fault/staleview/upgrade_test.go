//go:build e2e

package staleview

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/cluster/kube"
)

// The pod runs a second proxy, only because its control channel is a loopback port to reach.
func TestExecAndPortForwardPassThroughTheProxy(t *testing.T) {
	t.Parallel()
	b, ctx := newBench(t), t.Context()
	namespace, proxy := b.namespace(t), new(endpoint)
	b.connect(t, proxy, apiproxy.View{})
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "listener"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "agent", Image: agentImage(t),
			Command: []string{"/assay-agent", "proxy", "--address=127.0.0.1", "--ca=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"},
		}}},
	}
	eventually(t, func() error { return b.conn.Create(ctx, pod) })
	require.NoError(t, kube.Until(ctx, b.conn, &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool {
		return pods[pod.Name] != nil && pods[pod.Name].Status.Phase == corev1.PodRunning
	}, client.InNamespace(namespace)))
	as := func(account string, granted bool) *kube.Conn {
		conn, err := kube.Connect(&rest.Config{Host: proxy.url, BearerToken: b.token(t, namespace, account, granted)})
		require.NoError(t, err)
		return conn
	}
	member, stranger := as("member", true), as("stranger", false)
	reach := func(dial func(context.Context, string, string) (net.Conn, error)) {
		t.Helper()
		control := apiproxy.NewClient(dial)
		defer control.Close()
		eventually(t, func() error {
			certificate, err := control.Certificate(ctx)
			if err == nil && !strings.Contains(string(certificate), "BEGIN CERTIFICATE") {
				return fmt.Errorf("got %q", certificate)
			}
			return err
		})
	}

	command := []string{"/assay-agent", "tunnel"}
	assert.ErrorContains(t, stranger.Exec(ctx, namespace, pod.Name, command, nil, io.Discard), "forbidden")
	byExec := tunnel.NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		return member.Exec(ctx, namespace, pod.Name, command, in, out)
	})
	defer byExec.Close()
	reach(byExec.DialContext)

	target := member.Clientset.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(member.Config)
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(apiproxy.ControlAddress)
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, target),
		[]string{"127.0.0.1"}, []string{":" + port}, ctx.Done(), ready, io.Discard, io.Discard)
	require.NoError(t, err)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-ended:
		require.FailNow(t, "the port was not forwarded", "%v", err)
	}
	ports, err := forwarder.GetPorts()
	require.NoError(t, err)
	reach(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", ports[0].Local))
	})
}
