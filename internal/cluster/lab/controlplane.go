package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/assay/assay/internal/agent/cniplugin"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab/netpol"
	"github.com/assay/assay/internal/cluster/lab/volume"
	"github.com/assay/assay/internal/cluster/wait"
)

// apiserverArgs configures an apiserver that listens on controlIP. Any number can share the lab's etcd.
func apiserverArgs(port, etcd string) []string {
	return []string{
		"--etcd-servers=http://" + etcd,
		"--bind-address=" + controlIP, "--advertise-address=" + controlIP, "--secure-port=" + port,
		"--tls-cert-file=" + configFile("apiserver.crt"), "--tls-private-key-file=" + configFile("apiserver.key"),
		"--client-ca-file=" + configFile("ca.crt"),
		"--kubelet-certificate-authority=" + configFile("ca.crt"),
		"--kubelet-client-certificate=" + configFile("admin.crt"), "--kubelet-client-key=" + configFile("admin.key"),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc." + clusterDomain,
		"--service-account-key-file=" + configFile("tokens.key"), "--service-account-signing-key-file=" + configFile("tokens.key"),
		"--service-cluster-ip-range=" + serviceRange,
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
		// No kube-proxy runs beside the apiserver, so it must reach a webhook by its pods' addresses.
		"--enable-aggregator-routing",
		"--enable-priority-and-fairness=false", "--profiling=false",
	}
}

func (h *host) startAPIServer(ctx context.Context) error {
	err := h.runProgram("etcd", "--data-dir="+insideDir+"/etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=http://"+etcdAddress, "--advertise-client-urls=http://"+etcdAddress,
		"--listen-peer-urls=http://127.0.0.1:2380", "--enable-grpc-gateway=false", "--watch-progress-notify-interval=5s")
	if err != nil {
		return err
	}
	// An apiserver that finds the port closed backs off for a second.
	if err := awaitListener(ctx, "etcd", "tcp", etcdAddress); err != nil {
		return err
	}
	return h.runProgram("kube-apiserver", apiserverArgs(apiPort, etcdAddress)...)
}

// awaitServing returns about a second before the apiserver calls itself ready, for which it also
// waits on its RBAC roles. No component of the lab needs those to start.
func (h *host) awaitServing(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", configFile("admin.kubeconfig"))
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	if h.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	return wait.Poll(ctx, "the nodes' namespace", pollInterval, func(context.Context) error {
		_, err := h.client.CoreV1().Namespaces().Get(ctx, corev1.NamespaceNodeLease, metav1.GetOptions{})
		return err
	})
}

func (h *host) awaitAPIServer(ctx context.Context) error {
	err := wait.Poll(ctx, "/readyz", pollInterval, func(context.Context) error { return kube.Ready(ctx, h.client.Discovery().RESTClient()) })
	if err != nil {
		return err
	}
	go func() { h.fail(fmt.Errorf("the apiserver's port on the host: %w", forward(h.api, apiAddress))) }()
	close(h.apiUp)
	return nil
}

func (h *host) startServices(ctx context.Context) error {
	// First, while no watch of this process runs: see Start.
	if err := volume.Start(context.WithoutCancel(ctx), h.client, nodesDir); err != nil {
		return err
	}
	if err := errors.Join(h.startPolicy(), h.advanceNodes(), h.runProgram("coredns", "-conf", configFile("Corefile"))); err != nil {
		return err
	}
	return h.runProgram("kube-scheduler", "--kubeconfig="+configFile("admin.kubeconfig"), "--leader-elect=false",
		"--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
}

// startPolicy lets policies select the DNS server as the kube-dns pod that it is on other clusters.
func (h *host) startPolicy() error {
	dns := netpol.Endpoint{
		IP: netip.MustParseAddr(dnsIP), Namespace: metav1.NamespaceSystem, Labels: map[string]string{"k8s-app": "kube-dns"},
		Ports: []corev1.ContainerPort{{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP}, {Name: "dns-tcp", ContainerPort: 53}},
	}
	enforcer := netpol.NewEnforcer(h.client, []netpol.Endpoint{dns}, func(script string) error {
		err := loadRules(h.nodes, script)
		if err != nil {
			h.fail(fmt.Errorf("NetworkPolicy is no longer enforced: %w", err))
		}
		return err
	})
	listener, err := net.Listen("unix", cniplugin.Socket)
	if err != nil {
		return err
	}
	go h.serve("the network policy socket", listener, enforcer)
	go enforcer.Run(context.Background())
	return nil
}

func (h *host) startControllers(ctx context.Context) error {
	select {
	case <-h.prepared:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return h.runProgram("kube-controller-manager", "--kubeconfig="+configFile("admin.kubeconfig"), "--leader-elect=false",
		"--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--root-ca-file="+configFile("ca.crt"), "--service-account-private-key-file="+configFile("tokens.key"),
		// A node that was seen before it was Ready stays tainted until the next look.
		"--node-monitor-period=250ms",
		// After a conflict, which about one new claim in ten meets, the claim waits for this period. The default is 15 s.
		"--pvclaimbinder-sync-period=1s",
		// The default is a folder of the host, which the controller manager would create.
		"--flex-volume-plugin-dir="+insideDir+"/flex-volumes")
}

// awaitCluster waits for all that a first pod needs.
func (h *host) awaitCluster(ctx context.Context) error {
	for _, n := range h.spec.nodes() {
		if err := wait.Poll(ctx, n.name(), pollInterval, func(context.Context) error { return h.checkNode(ctx, n) }); err != nil {
			return err
		}
	}
	err := wait.Poll(ctx, "the default namespace's objects", pollInterval, func(context.Context) error {
		_, accountErr := h.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		_, caErr := h.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		_, serviceErr := h.client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		return errors.Join(accountErr, caErr, serviceErr)
	})
	if err != nil {
		return err
	}
	return awaitListener(ctx, "CoreDNS", "tcp", dnsIP+":53")
}

func (h *host) checkNode(ctx context.Context, n node) error {
	got, err := h.client.CoreV1().Nodes().Get(ctx, n.name(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(got.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	// A taint for pressure does not hold up the start: judging that is the caller's business.
	tainted := slices.ContainsFunc(got.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	if !ready || tainted {
		return fmt.Errorf("conditions %v, taints %v", got.Status.Conditions, got.Spec.Taints)
	}
	response, err := (&http.Client{Timeout: time.Second}).Get(fmt.Sprintf("http://%s:10256/livez", n.ip()))
	if err != nil {
		return fmt.Errorf("kube-proxy: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("kube-proxy: %s", response.Status)
	}
	return nil
}
