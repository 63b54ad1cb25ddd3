package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/assay/assay/internal/fault/node"
)

// exitKilled is the exit code that a runtime reports for SIGKILL.
const exitKilled = 137

// meshKill has Chaos Mesh kill a container, and takes the kubelet's word for whether it did.
type meshKill struct {
	victim
	experiment *experiment
	cue        func(context.Context) error
}

func (k *meshKill) prepare(ctx context.Context) (string, error) {
	_, chain, err := k.verify(ctx, k.config.Conn)
	if err != nil || k.cue == nil {
		return chain, err
	}
	if err := k.cue(ctx); err != nil {
		return "", err
	}
	_, chain, err = k.verify(ctx, k.config.Conn)
	return chain, err
}

func (k *meshKill) apply(ctx context.Context) (string, error) {
	k.announce()
	return k.experiment.start(ctx)
}

func (k *meshKill) confirm(ctx context.Context) (string, error) {
	if err := k.experiment.holds(ctx); err != nil {
		return "", err
	}
	seen, code, err := k.awaitEnd(ctx)
	if err == nil && code != exitKilled {
		return "", fmt.Errorf("%s, so it was not killed", seen)
	}
	return seen, err
}

func (k *meshKill) release(ctx context.Context) (string, error) { return k.experiment.end(ctx) }

// meshDeletion has Chaos Mesh delete a pod, and reads the pod to see whether it did.
type meshDeletion struct {
	deletion
	experiment *experiment
}

func (d meshDeletion) prepare(ctx context.Context) (string, error) {
	if err := d.noteEarlier(ctx); err != nil {
		return "", err
	}
	pod, chain, err := d.verify(ctx, d.config.Conn)
	if err == nil {
		d.experiment.chaosObject = podKillObject(d.config, d.Target, pod)
	}
	return chain, err
}

func (d meshDeletion) apply(ctx context.Context) (string, error) { return d.experiment.start(ctx) }

func (d meshDeletion) confirm(ctx context.Context) (string, error) {
	if err := d.experiment.holds(ctx); err != nil {
		return "", err
	}
	return d.deletion.confirm(ctx)
}

func (d meshDeletion) release(ctx context.Context) (string, error) { return d.experiment.end(ctx) }

// meshPartition has Chaos Mesh cut a pod off. The agent changes nothing: from the pod's network it
// shows that the peers answer before, are silent during, and answer after.
type meshPartition struct {
	target     Target
	peers      []Target
	agent      *agent
	experiment *experiment
}

func (p *meshPartition) prepare(ctx context.Context) (string, error) {
	conn := p.agent.config.Conn
	pod, _, err := p.target.verify(ctx, conn)
	if err != nil {
		return "", err
	}
	p.agent.nodeName = pod.Spec.NodeName
	if p.agent.request.Reach, err = p.endpoints(ctx); err != nil {
		return "", err
	}
	if err := p.agent.ensure(ctx); err != nil {
		return "", err
	}
	control, err := p.awaitAnswers(ctx)
	if err != nil {
		return "", err
	}
	_, chain, err := p.target.verify(ctx, conn)
	return chain + "; " + control, err
}

func (p *meshPartition) endpoints(ctx context.Context) ([]netip.AddrPort, error) {
	peers, err := addressesOf(ctx, p.agent.config.Conn, p.peers)
	var endpoints []netip.AddrPort
	for i, addresses := range peers {
		for _, address := range addresses {
			endpoints = append(endpoints, netip.AddrPortFrom(address, p.peers[i].Port))
		}
	}
	return endpoints, err
}

func (p *meshPartition) awaitAnswers(ctx context.Context) (string, error) {
	all := p.agent.request.Reach
	return fmt.Sprintf("%v answer pod %s", all, p.target.Pod), p.experiment.await(ctx, "the peers to answer", func(ctx context.Context) error {
		report, err := p.agent.do(ctx, node.Reach)
		if err == nil && !slices.Equal(report.Answered, all) {
			return fmt.Errorf("pod %s gets no answer from %v", p.target.Pod, report.Silent)
		}
		return err
	})
}

func (p *meshPartition) apply(ctx context.Context) (string, error) { return p.experiment.start(ctx) }

// confirm does not wait for silence: a peer that answers after Chaos Mesh has said injected disproves it.
func (p *meshPartition) confirm(ctx context.Context) (string, error) {
	all := p.agent.request.Reach
	report, err := p.agent.do(ctx, node.Reach)
	if err != nil {
		return "", err
	}
	if err := p.experiment.holds(ctx); err != nil {
		return "", err
	}
	if !slices.Equal(report.Silent, all) {
		return "", fmt.Errorf("%s is reported injected, but %v still answer pod %s", p.experiment, report.Answered, p.target.Pod)
	}
	// A peer that has gone is silent too.
	if now, err := p.endpoints(ctx); err != nil {
		return "", err
	} else if !slices.Equal(now, all) {
		return "", fmt.Errorf("the peers moved from %v to %v", all, now)
	}
	_, _, err = p.target.verify(ctx, p.agent.config.Conn)
	return fmt.Sprintf("%s is still injected, and pod %s gets no answer from %v", p.experiment, p.target.Pod, all), err
}

func (p *meshPartition) awaitRecovery(context.Context) (string, error) { return "", nil }

func (p *meshPartition) release(ctx context.Context) (string, error) {
	seen, err := p.experiment.end(ctx)
	if err == nil && p.experiment.injected {
		var control string
		control, err = p.awaitAnswers(ctx)
		seen += "; " + control
	}
	return seen, errors.Join(err, p.agent.remove(ctx))
}
