package fault

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/fault/node"
)

// Dialer connects from inside a pod.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Surroundings are what an isolation is proven against.
type Surroundings struct {
	Peers    []Target
	Operator []*corev1.Pod
	// Outsider is a client that is cut off. Spared, at SparedIP, is the one that is not.
	Outsider, Spared Dialer
	SparedIP         string
	// Grace is how long the pod goes on counting as ready.
	Grace time.Duration
}

// Isolate cuts a pod off from all but one client and its kubelet's probes, as the loss of its node would.
func (in *Injector) Isolate(ctx context.Context, t Target, around Surroundings) (*Fault, error) {
	if len(around.Peers) == 0 {
		return nil, fmt.Errorf("%s has no peers to be cut off from", t.Pod)
	}
	return in.inject(ctx, KindIsolation, t, &isolation{held: held{target: t, agent: newAgent(in.config, t)}, around: around, api: newLostNode(in.config, t)})
}

type isolation struct {
	held
	around Surroundings
	api    *lostNode
	// address is where clients connect to the pod.
	address string
	// names say what is at each address that the pod tries to reach.
	names map[netip.AddrPort]string
}

const (
	// controlLimit bounds a wait for an answer that is due, and unanswered one for an answer that is not.
	controlLimit, unanswered = 30 * time.Second, 1500 * time.Millisecond
	// closedPort will do for the operator, since a refusal is an answer.
	closedPort = 9
)

func (i *isolation) prepare(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	conn := i.agent.config.Conn
	pod, _, err := i.target.verify(ctx, conn)
	if err != nil {
		return "", err
	}
	spared, err := netip.ParseAddr(i.around.SparedIP)
	if err != nil {
		return "", fmt.Errorf("the address of the client to spare: %w", err)
	}
	i.agent.nodeName, i.agent.request.Spared = pod.Spec.NodeName, &node.Spared{Client: spared, Ports: kubeletPorts(pod)}
	i.address = net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(i.target.Port))
	started := make(chan error)
	go func() { started <- i.api.prepare(ctx) }()
	if err := errors.Join(i.agent.ensure(ctx), <-started); err != nil {
		return "", err
	}
	control, err := i.control(ctx)
	if err != nil {
		return "", err
	}
	_, chain, err := i.target.verify(ctx, conn)
	return chain + "; " + control, err
}

// kubeletPorts returns the ports of a pod's probes and hooks.
func kubeletPorts(pod *corev1.Pod) (ports []uint16) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range handlerPorts(c) {
			if named := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.String() }); named >= 0 {
				port = intstr.FromInt32(c.Ports[named].ContainerPort)
			}
			ports = append(ports, uint16(port.IntValue()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func handlerPorts(c corev1.Container) (ports []intstr.IntOrString) {
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		switch {
		case probe == nil:
		case probe.HTTPGet != nil:
			ports = append(ports, probe.HTTPGet.Port)
		case probe.TCPSocket != nil:
			ports = append(ports, probe.TCPSocket.Port)
		case probe.GRPC != nil:
			ports = append(ports, intstr.FromInt32(probe.GRPC.Port))
		}
	}
	if c.Lifecycle != nil {
		for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil && hook.HTTPGet != nil {
				ports = append(ports, hook.HTTPGet.Port)
			}
		}
	}
	return ports
}

// survey finds what the pod is to try to reach, and returns the peers among that.
func (i *isolation) survey(ctx context.Context) (peers []netip.AddrPort, _ error) {
	conn, apiserver := i.agent.config.Conn, &corev1.Service{}
	addresses, err := addressesOf(ctx, conn, i.around.Peers)
	if err := errors.Join(err, conn.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "kubernetes"}, apiserver)); err != nil {
		return nil, err
	}
	i.names = map[netip.AddrPort]string{}
	add := func(name, ip string, port uint16) {
		if address, err := netip.ParseAddr(ip); err == nil {
			at := netip.AddrPortFrom(address, port)
			i.names[at], i.agent.request.Reach = fmt.Sprintf("%s (%s)", name, at), append(i.agent.request.Reach, at)
		}
	}
	for n, peer := range i.around.Peers {
		add(peer.Pod, addresses[n][0].String(), peer.Port)
	}
	peers = slices.Clone(i.agent.request.Reach)
	for _, pod := range i.around.Operator {
		add("the operator", pod.Status.PodIP, closedPort)
	}
	add("the apiserver", apiserver.Spec.ClusterIP, uint16(apiserver.Spec.Ports[0].Port))
	return peers, nil
}

func (i *isolation) named(addresses []netip.AddrPort) string {
	names := make([]string, len(addresses))
	for n, address := range addresses {
		names[n] = i.names[address]
	}
	return strings.Join(names, ", ")
}

// control shows that there is something to cut. A network policy may already keep the pod from the operator or the apiserver.
func (i *isolation) control(ctx context.Context) (string, error) {
	peers, err := i.survey(ctx)
	if err != nil {
		return "", err
	}
	var report node.Report
	ctx, cancel := context.WithTimeout(ctx, controlLimit)
	defer cancel()
	if err := wait.Poll(ctx, "the pod to reach its peers", pollInterval, func(ctx context.Context) (err error) {
		if report, err = i.agent.do(ctx, node.Reach); err == nil && slices.ContainsFunc(peers, func(p netip.AddrPort) bool { return slices.Contains(report.Silent, p) }) {
			return fmt.Errorf("no answer from %s", i.named(report.Silent))
		}
		return err
	}); err != nil {
		return "", err
	}
	if err := errors.Join(i.knock(ctx, i.around.Outsider, controlLimit), i.knock(ctx, i.around.Spared, controlLimit)); err != nil {
		return "", fmt.Errorf("a client does not reach the pod even before the cut: %w", err)
	}
	seen := "both clients reach the pod, and it reaches " + i.named(report.Answered)
	if len(report.Silent) > 0 {
		seen += ", but even now not " + i.named(report.Silent)
	}
	return seen, nil
}

// knock returns nil if the pod answers a client. A refusal is an answer, since the member may have stopped itself.
func (i *isolation) knock(ctx context.Context, from Dialer, within time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	conn, err := from.DialContext(ctx, "tcp", i.address)
	if err == nil {
		_ = conn.Close()
	} else if !strings.Contains(err.Error(), "connection refused") {
		return err
	}
	return nil
}

func (i *isolation) apply(ctx context.Context) (string, error) {
	if err := i.api.start(ctx); err != nil {
		return "", err
	}
	seen, err := i.held.apply(ctx)
	i.api.markAfter(i.around.Grace)
	return seen, err
}

// undeleted is needed because the kubelet stops a deleted pod, which that of a lost node could not do.
func (i *isolation) undeleted(ctx context.Context) error {
	pod, _, err := i.target.verifyPod(ctx, i.agent.config.Conn)
	if apierrors.IsNotFound(err) || errors.Is(err, ErrWrongTarget) || err == nil && pod.DeletionTimestamp != nil {
		return fmt.Errorf("pod %s was deleted while it was cut off, so its kubelet stopped it; on a lost node it would have run on", i.target.Pod)
	}
	return err
}

// confirm does not ask for the same container, since a probe may have restarted it.
func (i *isolation) confirm(ctx context.Context) (string, error) {
	if err := i.undeleted(ctx); err != nil {
		return "", err
	}
	outside := make(chan error, 1)
	go func() { outside <- i.knock(ctx, i.around.Outsider, unanswered) }()
	reach, err := i.agent.do(ctx, node.Reach)
	switch {
	case err != nil:
		return "", err
	case len(reach.Answered) > 0:
		return "", fmt.Errorf("the pod still reaches %s", i.named(reach.Answered))
	case <-outside == nil:
		return "", errors.New("a client on the other side still reaches the pod")
	}
	if err := i.knock(ctx, i.around.Spared, controlLimit); err != nil {
		return "", fmt.Errorf("the client on its side does not reach the pod: %w", err)
	}
	rules, err := i.awaitEffect(ctx)
	if err != nil {
		return "", err
	}
	shown, err := i.api.confirm(ctx)
	return fmt.Sprintf("the pod gets no answer from %s; only the client on its side reaches it; %s; %s", i.named(reach.Silent), rules, shown), err
}

func (i *isolation) release(ctx context.Context) (string, error) {
	ended := i.api.end(ctx)
	seen, err := i.held.release(ctx)
	if err == nil && i.applied && i.undeleted(ctx) == nil {
		if err = i.knock(ctx, i.around.Outsider, controlLimit); err == nil {
			seen += "; the client on the other side reaches it again"
		}
	}
	return seen, errors.Join(err, ended)
}
