package rolling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

// exposure is how long the operator is watched with a stuck member. No event says that it will not go on.
const exposure = 10 * time.Second

func (r run) badImage(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeImage, checkImageContained, checkRestartSurvived, checkImageHealed) {
		return true
	}
	bad := r.Args
	bad.Image = kube.UnpullableImage
	stuck, contained := r.contain(ctx, checkImageContained, sdk.OpChangeImage, bad)
	r.Judge(ctx, checkRestartSurvived, func() (string, error) {
		if !contained {
			return "", errors.New("the bad image was not seen to cost just one member")
		}
		return r.restartBesideStuck(ctx)
	})
	return r.takeBack(ctx, checkImageHealed, sdk.OpChangeImage, stuck)
}

func (r run) badRequest(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeCPU, checkRequestContained, checkRequestHealed) {
		return true
	}
	stuck, _ := r.contain(ctx, checkRequestContained, sdk.OpChangeCPU, with(r.Args, "cpu", kube.UnfitCPU))
	return r.takeBack(ctx, checkRequestHealed, sdk.OpChangeCPU, stuck)
}

// contain makes a bad change, and describes the pods that were seen stuck on it.
func (r run) contain(ctx context.Context, c sdk.Check, operation string, bad sdk.Args) (stuck string, passed bool) {
	passed = r.Judge(ctx, c, func() (string, error) {
		stop := watchMembers(ctx, r.Fixture, r.DB)
		defer stop() //nolint:errcheck // for the early returns
		if _, err := r.Start(ctx, operation, bad); err != nil {
			return "", err
		}
		unseen := r.await(ctx, "a pod to be stuck on the change", func(_ context.Context, pods []*corev1.Pod) error {
			if found := those(pods, isStuck); len(found) > 0 {
				stuck = kube.DescribePods(found)
				return nil
			}
			return errors.New(kube.DescribePods(pods))
		})
		if unseen == nil {
			select {
			case <-time.After(exposure):
			case <-ctx.Done():
			}
		}
		if _, err := stop(); err != nil {
			return "", err
		}
		if unseen != nil {
			return "", sdk.Inconclusive(unseen)
		}
		return fmt.Sprintf("%s; no other member was stopped in %s, and clients were served", stuck, exposure), r.awaitServed(ctx)
	})
	return stuck, passed
}

// isStuck is the proof that a bad change has taken effect.
func isStuck(pod *corev1.Pod) bool {
	unscheduled := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
	unpulled := slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"}, s.State.Waiting.Reason)
	})
	return kube.Sabotaged(pod) && (unscheduled || unpulled)
}

// restartBesideStuck kills a container, which the kubelet starts again in the same pod and so from the
// good image. Only an operator that replaces the pod can make that worse.
func (r run) restartBesideStuck(ctx context.Context) (string, error) {
	pods, err := r.pods(ctx)
	if err != nil {
		return "", err
	}
	candidates := append(r.Secondaries(), r.Primary)
	i := slices.IndexFunc(candidates, func(m sdk.Member) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == m.PodUID && !kube.Sabotaged(pod) })
	})
	if i < 0 {
		return "", errors.New("no member has its pod of before the change")
	}
	victim := candidates[i]
	kill, err := r.Faults.KillContainer(ctx, r.DB, victim)
	if err != nil {
		return "", err
	}
	if err = kill.Confirm(ctx); err == nil {
		err = sdk.Await(ctx, victim.Pod+" to come back", 2*r.Server().FailoverPatience(), func(ctx context.Context) error {
			pods, err := r.pods(ctx)
			if err != nil {
				return err
			}
			return judgeComeback(pods, victim)
		})
	}
	if err == nil {
		// The fault lasts until then, since the outage is the harness's doing.
		err = r.awaitServed(ctx)
	}
	if err != nil {
		// No container may ever come, so the fault is only recorded.
		ended, cancel := context.WithCancel(ctx)
		cancel()
		_ = kill.Heal(ended)
		return "", err
	}
	if err := kill.Heal(ctx); err != nil {
		return "", err
	}
	return victim.Pod + " was killed, came back on the good image, and clients were served again", r.awaitServed(ctx)
}

func judgeComeback(pods []*corev1.Pod, victim sdk.Member) error {
	if bad := those(pods, func(pod *corev1.Pod) bool { return kube.Sabotaged(pod) && !terminating(pod) }); len(bad) > 1 {
		return sdk.Violation("after %s restarted for a moment, two of %d members were on the bad image, and only one was left: %s",
			victim.Pod, members, kube.DescribePods(bad))
	}
	if up := those(pods, func(pod *corev1.Pod) bool {
		return kube.PodReady(pod) && kube.ContainerStatus(pod, victim.Container).ContainerID != victim.ContainerID
	}); len(up) < members-1 {
		return errors.New(kube.DescribePods(pods))
	}
	return nil
}

// takeBack asks for what the database had before the bad change.
func (r run) takeBack(ctx context.Context, c sdk.Check, operation, stuck string) bool {
	if r.Judge(ctx, c, func() (string, error) {
		stop := watchMembers(ctx, r.Fixture, r.DB)
		defer stop() //nolint:errcheck // for the early returns
		if err := r.Do(ctx, operation, r.Args); err != nil {
			return "", err
		}
		if stuck == "" {
			return "", errors.New("no pod was seen stuck, so there was nothing to heal")
		}
		if err := r.awaitUnstuck(ctx); err != nil {
			return "", err
		}
		observed, err := r.Verify(ctx)
		if err == nil {
			_, err = stop()
		}
		return observed, err
	}) {
		return true
	}
	if err := r.evictStuck(ctx); err != nil {
		r.Problem(fmt.Errorf("removing the pods that stayed stuck: %w", err))
	}
	return false
}

func (r run) awaitUnstuck(ctx context.Context) error {
	return sdk.Await(ctx, "the stuck pod to be replaced", 2*r.Server().FailoverPatience(), func(ctx context.Context) error {
		pods, err := r.pods(ctx)
		if err == nil && (slices.ContainsFunc(pods, kube.Sabotaged) || len(those(pods, kube.PodReady)) < members) {
			err = errors.New(kube.DescribePods(pods))
		}
		return err
	})
}

// evictStuck does what an administrator would, so that the scenario can go on. No budget protects a pending pod.
func (r run) evictStuck(ctx context.Context) error {
	pods, err := r.pods(ctx)
	var evictions []sdk.Fault
	for _, pod := range those(pods, isStuck) {
		eviction, refused := r.Evict(ctx, r.DB, sdk.Member{Pod: pod.Name, PodUID: pod.UID, Container: r.container()})
		if err = errors.Join(err, refused); refused == nil {
			evictions = append(evictions, eviction)
		}
	}
	return errors.Join(err, sdk.Under(ctx, func() error { return r.Clients.AwaitAttempts(ctx) }, evictions...))
}
