package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/fault/node"
)

// Pause freezes every process of a container.
func (in *Injector) Pause(ctx context.Context, t Target) (*Fault, error) {
	return in.inject(ctx, KindPause, t, &held{target: t, agent: newAgent(in.config, t)})
}

// Partition drops all packets between a pod and its peers. Every other pod still reaches it.
func (in *Injector) Partition(ctx context.Context, t Target, peers []Target) (*Fault, error) {
	if len(peers) == 0 {
		return nil, fmt.Errorf("%s has no peers to be cut off from", t.Pod)
	}
	if in.byMesh() {
		e := &experiment{config: in.config, chaosObject: partitionObject(in.config, t, peers)}
		return in.inject(ctx, KindPartition, t, &meshPartition{t, peers, newAgent(in.config, t), e})
	}
	return in.inject(ctx, KindPartition, t, &held{target: t, peers: peers, agent: newAgent(in.config, t)})
}

// PartitionStreams is Partition for members that talk only to the one that they stream from, perhaps
// through a Service. It cuts off that Service's addresses too, and takes packets dropped for any peer as proof.
func (in *Injector) PartitionStreams(ctx context.Context, t Target, peers []Target, service []netip.Addr) (*Fault, error) {
	if len(peers) == 0 || in.byMesh() {
		return in.Partition(ctx, t, peers)
	}
	h := &held{target: t, peers: peers, agent: newAgent(in.config, t)}
	h.agent.request.Streams = &node.Streams{Service: service}
	return in.inject(ctx, KindPartition, t, h)
}

// held is a fault that lasts until it is lifted: a partition if it has peers, and otherwise a pause.
type held struct {
	target  Target
	peers   []Target
	agent   *agent
	applied bool
	// end is nil unless a liveness probe may end the paused container.
	end *endWatch
}

func (h *held) prepare(ctx context.Context) (string, error) {
	pod, _, err := h.target.verify(ctx, h.agent.config.Conn)
	if err != nil {
		return "", err
	}
	h.agent.nodeName = pod.Spec.NodeName
	if len(h.peers) == 0 {
		h.end = watchProbed(victim{Target: h.target, config: h.agent.config}, pod)
	}
	if err := h.agent.ensure(ctx); err != nil {
		return "", err
	}
	if h.agent.request.Peers, err = addressesOf(ctx, h.agent.config.Conn, h.peers); err != nil {
		return "", err
	}
	_, chain, err := h.target.verify(ctx, h.agent.config.Conn)
	return chain, err
}

// addressesOf checks each target, and returns its pod's addresses.
func addressesOf(ctx context.Context, c client.Reader, targets []Target) ([][]netip.Addr, error) {
	var peers [][]netip.Addr
	for _, peer := range targets {
		pod, _, err := peer.verify(ctx, c)
		if err != nil {
			return nil, err
		}
		if len(pod.Status.PodIPs) == 0 || pod.Spec.HostNetwork {
			return nil, fmt.Errorf("pod %s has no address of its own", peer.Pod)
		}
		addresses := make([]netip.Addr, len(pod.Status.PodIPs))
		for i, ip := range pod.Status.PodIPs {
			if addresses[i], err = netip.ParseAddr(ip.IP); err != nil {
				return nil, fmt.Errorf("the address of pod %s: %w", peer.Pod, err)
			}
		}
		peers = append(peers, addresses)
	}
	return peers, nil
}

func (h *held) apply(ctx context.Context) (string, error) {
	h.applied = true
	report, err := h.agent.do(ctx, node.Hold)
	return fmt.Sprintf("process %d on node %s, outside the agent's cgroup, armed a deadline of %s and then applied it: %s",
		report.Guard, h.agent.nodeName, h.agent.request.Deadline, report.Detail), err
}

func (h *held) confirm(ctx context.Context) (string, error) {
	seen, err := h.stillHolds(ctx)
	if err != nil && h.end != nil && h.end.killed(ctx) {
		return "", ErrKilledFrozen
	}
	return seen, err
}

func (h *held) stillHolds(ctx context.Context) (string, error) {
	if _, _, err := h.target.verify(ctx, h.agent.config.Conn); err != nil {
		return "", err
	}
	if now, err := addressesOf(ctx, h.agent.config.Conn, h.peers); err != nil {
		return "", err
	} else if !slices.EqualFunc(now, h.agent.request.Peers, slices.Equal) {
		return "", fmt.Errorf("the peers moved from %v to %v", h.agent.request.Peers, now)
	}
	return h.awaitEffect(ctx)
}

// awaitEffect needs the guard to be alive, since a guard applies its fault once and ends when it lifts it.
func (h *held) awaitEffect(ctx context.Context) (string, error) {
	var report node.Report
	err := wait.Poll(ctx, "the fault to take effect", pollInterval, func(context.Context) (err error) {
		report, err = h.agent.do(ctx, node.Inspect)
		switch {
		case err != nil:
			return wait.Final(err)
		case !report.Holds:
			return wait.Final(fmt.Errorf("it no longer holds: %s", report.Detail))
		case report.Guard == 0:
			return wait.Final(errors.New("its guard has ended"))
		case !report.Effective:
			return errors.New(report.Detail)
		}
		return nil
	})
	return report.Detail, err
}

func (h *held) awaitRecovery(context.Context) (string, error) { return "", nil }

func (h *held) release(ctx context.Context) (string, error) {
	if h.end != nil {
		h.end.stop()
	}
	if !h.applied {
		return "", h.agent.remove(ctx)
	}
	report, err := h.agent.do(ctx, node.Lift)
	if err == nil && report.Holds {
		err = errors.New(report.Detail)
	}
	if err != nil {
		err = fmt.Errorf("not lifted, so it lasts until its deadline of %s: %w", h.agent.request.Deadline, err)
	}
	return report.Detail, errors.Join(err, h.agent.remove(ctx))
}
