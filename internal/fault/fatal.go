package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/fault/node"
)

// KillContainer sends SIGKILL to every process of a container.
func (in *Injector) KillContainer(ctx context.Context, t Target) (*Fault, error) {
	return in.inject(ctx, KindKillContainer, t, in.killer(t, nil))
}

// KillOperator kills the operator's container as soon as cue returns. The agent is running by the
// time that cue is called, so that the kill can hit a brief state.
func (in *Injector) KillOperator(ctx context.Context, t Target, cue func(context.Context) error) (*Fault, error) {
	return in.inject(ctx, KindKillOperator, t, in.killer(t, cue))
}

// KillWorker is KillContainer for a container that need not come back, such as a job's.
func (in *Injector) KillWorker(ctx context.Context, t Target) (*Fault, error) {
	t.expendable = true
	return in.inject(ctx, KindKillWorker, t, in.killer(t, nil))
}

func (in *Injector) killer(t Target, cue func(context.Context) error) mechanism {
	v := victim{Target: t, config: in.config}
	if in.byMesh() {
		return &meshKill{v, &experiment{config: in.config, chaosObject: containerKillObject(in.config, t)}, cue}
	}
	return &killing{victim: v, agent: newAgent(in.config, t), cue: cue}
}

// DeletePod deletes a pod with its usual grace period.
func (in *Injector) DeletePod(ctx context.Context, t Target) (*Fault, error) {
	d := deletion{victim{Target: t, config: in.config, earlier: map[types.UID]bool{}}}
	if in.byMesh() {
		return in.inject(ctx, KindDeletePod, t, meshDeletion{d, &experiment{config: in.config}})
	}
	return in.inject(ctx, KindDeletePod, t, d)
}

// NotReplacedError says that no container took the place of one that a fault ended.
type NotReplacedError struct {
	Pod, Last string
	Since     time.Time
}

func (e *NotReplacedError) Error() string {
	return fmt.Sprintf("no new container runs in pod %s; last saw: %s", e.Pod, e.Last)
}

// victim is a container that a fault ends. There is nothing to lift: the cluster starts another.
type victim struct {
	Target
	config Config
	// earlier are the pods that were there before the victim's was deleted.
	earlier map[types.UID]bool
}

func (v victim) pod(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	return pod, v.config.Conn.Get(ctx, client.ObjectKey{Namespace: v.Namespace, Name: v.Pod}, pod)
}

// successor returns the pod of the victim's name or, once that is gone, a new one of the same owner, as
// a Deployment makes.
func (v victim) successor(ctx context.Context) (*corev1.Pod, error) {
	pod, missing := v.pod(ctx)
	if !apierrors.IsNotFound(missing) || len(v.earlier) == 0 {
		return pod, missing
	}
	var pods corev1.PodList
	if err := v.config.Conn.List(ctx, &pods, client.InNamespace(v.Namespace)); err != nil {
		return pod, err
	}
	for _, other := range pods.Items {
		if v.earlier[other.UID] || kube.ContainerStatus(&other, v.Container).Name == "" {
			continue
		}
		if chain, err := kube.Owners(ctx, v.config.Conn, v.Owner, &other); err != nil || chain != "" {
			return &other, err
		}
	}
	return pod, missing
}

func (v victim) announce() {
	if v.config.BeforeKill != nil {
		v.config.BeforeKill(v.Target)
	}
}

func (v victim) awaitEnd(ctx context.Context) (seen string, exitCode int32, err error) {
	err = wait.Poll(ctx, "the kubelet to report the container's end", pollInterval, func(context.Context) error {
		pod, err := v.pod(ctx)
		if v.expendable && apierrors.IsNotFound(err) {
			seen, exitCode = fmt.Sprintf("pod %s is gone", v.PodUID), exitKilled
			return nil
		}
		if err != nil {
			return err
		}
		status := kube.ContainerStatus(pod, v.Container)
		for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil && v.is(ended.ContainerID) {
				seen, exitCode = fmt.Sprintf("container %.12s ended with exit code %d", bareID(ended.ContainerID), ended.ExitCode), ended.ExitCode
				return nil
			}
		}
		return errors.New(describe(pod))
	})
	return seen, exitCode, err
}

func (v victim) awaitRecovery(ctx context.Context) (seen string, err error) {
	if v.expendable {
		return "", nil
	}
	stalled := &NotReplacedError{Pod: v.Pod, Since: time.Now()}
	bounded, cancel := context.WithTimeout(ctx, v.config.Deadline)
	defer cancel()
	err = wait.Poll(bounded, "a replacement", pollInterval, func(context.Context) error {
		pod, err := v.successor(bounded)
		if status := kube.ContainerStatus(pod, v.Container); err == nil && status.State.Running != nil && !v.is(status.ContainerID) {
			seen = fmt.Sprintf("container %.12s runs in pod %s (%s)", bareID(status.ContainerID), pod.Name, pod.UID)
			return nil
		}
		if err == nil {
			err = errors.New(describe(pod))
		}
		if bounded.Err() == nil {
			stalled.Last = err.Error()
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		return "", stalled
	}
	return seen, err
}

type killing struct {
	victim
	agent *agent
	cue   func(context.Context) error
}

func (k *killing) prepare(ctx context.Context) (string, error) {
	pod, _, err := k.verify(ctx, k.config.Conn)
	if err != nil {
		return "", err
	}
	k.agent.nodeName = pod.Spec.NodeName
	if err := k.agent.ensure(ctx); err != nil {
		return "", err
	}
	if k.cue != nil {
		if err := k.cue(ctx); err != nil {
			return "", err
		}
	}
	_, chain, err := k.verify(ctx, k.config.Conn)
	return chain, err
}

func (k *killing) apply(ctx context.Context) (string, error) {
	k.announce()
	report, err := k.agent.do(ctx, node.Kill)
	return report.Detail, err
}

func (k *killing) confirm(ctx context.Context) (string, error) {
	seen, _, err := k.awaitEnd(ctx)
	return seen, err
}

func (k *killing) release(ctx context.Context) (string, error) { return "", k.agent.remove(ctx) }

type deletion struct{ victim }

func (d deletion) noteEarlier(ctx context.Context) error {
	var pods corev1.PodList
	err := d.config.Conn.List(ctx, &pods, client.InNamespace(d.Namespace))
	for _, pod := range pods.Items {
		d.earlier[pod.UID] = true
	}
	return err
}

func (d deletion) prepare(ctx context.Context) (string, error) {
	if err := d.noteEarlier(ctx); err != nil {
		return "", err
	}
	_, chain, err := d.verify(ctx, d.config.Conn)
	return chain, err
}

func (d deletion) apply(ctx context.Context) (string, error) {
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = d.Namespace, d.Pod
	return "the apiserver accepted the deletion, with the pod's UID as a precondition",
		d.config.Conn.Delete(ctx, pod, client.Preconditions{UID: &d.PodUID})
}

func (d deletion) confirm(ctx context.Context) (string, error) {
	switch pod, err := d.pod(ctx); {
	case apierrors.IsNotFound(err) || err == nil && pod.UID != d.PodUID:
		return fmt.Sprintf("pod %s is gone", d.PodUID), nil
	case err != nil:
		return "", err
	case pod.DeletionTimestamp == nil:
		return "", fmt.Errorf("pod %s is not being deleted", d.PodUID)
	}
	return fmt.Sprintf("pod %s is terminating", d.PodUID), nil
}

func (deletion) release(context.Context) (string, error) { return "", nil }
