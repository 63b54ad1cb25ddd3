package database

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/plan"
	"github.com/assay/assay/operator/internal/replset"
)

// advance takes the plan's next step, and returns nil only when there is none.
func (p *pass) advance(ctx context.Context) error {
	view, err := p.view(ctx)
	if err != nil {
		return err
	}
	state := p.state(view)
	p.record(state)
	next := plan.Next(state)
	if next.Action == plan.AddMember {
		if err := p.canCatchUp(ctx, state, next.N); err != nil {
			return err
		}
	}
	switch next.Action {
	case plan.Done:
		return nil
	case plan.Wait:
		if err := p.staleMember(ctx, state); err != nil {
			return err
		}
		return outcome.Wait("Waiting", "waiting for %s%s", next.For, p.firstUnreachable(state))
	case plan.RequestPods:
		// Harmless on an old view, and it checks the claims consistently itself.
	default:
		if err := p.confirmObserved(ctx); err != nil {
			return err
		}
	}
	did, err := p.take(ctx, next, view.Config)
	if err != nil {
		return err
	}
	p.announce(ctx, string(next.Action), did)
	return outcome.Acted(string(next.Action), did)
}

// confirmObserved checks with consistent reads that the plan saw the present. The
// cache of each kind lags on its own, and may hide a pod that is terminating.
func (p *pass) confirmObserved(ctx context.Context) error {
	if err := p.guard.Unchanged(ctx, p.set); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := p.live.List(ctx, &pods, p.own()...); err != nil {
		return err
	}
	for i, m := range p.members {
		if live := named(pods.Items, objects.PodName(p.db, i)); !samePod(m.pod, live) {
			return fmt.Errorf("pod %d has changed: %w", i, outcome.ErrStale)
		}
	}
	return p.guard.Confirm(ctx, p.db)
}

// samePod compares what a step depends on, so that pods which are starting do not hold it up.
func samePod(a, b *corev1.Pod) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.UID == b.UID && a.DeletionTimestamp.IsZero() == b.DeletionTimestamp.IsZero()
}

func (p *pass) take(ctx context.Context, next plan.Step, config replset.Config) (did string, err error) {
	n, hosts := next.N, p.hosts(v1alpha1.MaxMembers)
	switch next.Action {
	case plan.RequestPods:
		return fmt.Sprintf("asked for %d pods", n), p.requestPods(ctx, n)
	case plan.Initiate:
		return "initiated the replica set", p.members[0].conn.Initiate(ctx, p.db.Name)
	case plan.AddMember:
		return fmt.Sprintf("added member %d", n), p.members[p.primary()].conn.Reconfigure(ctx, config.With(hosts[n]))
	case plan.StepDown:
		return fmt.Sprintf("stepped member %d down", n), p.members[n].conn.StepDown(ctx)
	case plan.RemoveMember:
		return fmt.Sprintf("removed member %d", n), p.members[p.primary()].conn.Reconfigure(ctx, config.Without(hosts[n]))
	case plan.ReleasePods:
		return fmt.Sprintf("released the pods from %d up", n), p.setReplicas(ctx, n)
	case plan.ReleaseClaims:
		return fmt.Sprintf("deleted the claims from %d up", n), p.releaseClaims(ctx, n)
	case plan.RestartPod:
		return fmt.Sprintf("restarted pod %d to update it", n), p.guard.Delete(ctx, p.db, p.members[n].pod)
	default:
		return "", fmt.Errorf("unknown step %s", next.Action)
	}
}

// firstUnreachable names the first pod that is asked for and does not answer, and why.
func (p *pass) firstUnreachable(s plan.State) string {
	for i, m := range p.members[:min(s.Requested, len(p.members))] {
		if !m.answers() {
			return fmt.Sprintf(" (pod %s: %s)", objects.PodName(p.db, i), whyUnreachable(m))
		}
	}
	return ""
}

func whyUnreachable(m observed) string {
	switch {
	case m.pod == nil:
		return "not created yet"
	case !m.pod.DeletionTimestamp.IsZero():
		return "terminating"
	}
	for _, c := range m.pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	for _, c := range slices.Concat(m.pod.Status.InitContainerStatuses, m.pod.Status.ContainerStatuses) {
		if c.State.Waiting != nil {
			return c.State.Waiting.Reason
		}
	}
	if m.probe.Err != nil {
		return m.probe.Err.Error()
	}
	return string(m.pod.Status.Phase)
}
