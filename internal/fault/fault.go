package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
)

// mechanism is how one kind of fault is made. Its methods return what they observed.
type mechanism interface {
	// prepare does whatever takes time and changes nothing, and ends by checking the target.
	prepare(ctx context.Context) (string, error)
	apply(ctx context.Context) (string, error)
	// confirm shows that the fault took effect and has not lapsed.
	confirm(ctx context.Context) (string, error)
	// awaitRecovery waits for the end of a fault that the cluster mends by itself.
	awaitRecovery(ctx context.Context) (string, error)
	// release lifts the fault and frees what prepare took. It may follow any step, failed or not.
	release(ctx context.Context) (string, error)
}

// actionLimit bounds one action on a node, the start of an agent pod included.
const actionLimit = 90 * time.Second

// Fault is an injected fault.
type Fault struct {
	mechanism mechanism
	save      func(evidence.Fault)
	// beforeStrike may be nil, and gives afterEnd.
	beforeStrike func() (afterEnd func())
	afterEnd     func()

	mu     sync.Mutex
	record evidence.Fault
	ended  bool
	endErr error
}

func (f *Fault) start(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.observe(ctx, "target", f.mechanism.prepare); err != nil {
		return err
	}
	if f.beforeStrike != nil {
		f.afterEnd = f.beforeStrike()
	}
	// A fault whose start was cut short could still land after the attempt to lift it.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), actionLimit)
	defer cancel()
	if err := f.observe(whole, "start", f.mechanism.apply); err != nil {
		return err
	}
	f.record.Start = time.Now().UTC()
	return nil
}

// observe runs one step of the mechanism and adds its outcome to the proofs. The caller holds mu.
func (f *Fault) observe(ctx context.Context, step string, run func(context.Context) (string, error)) error {
	if f.ended {
		return fmt.Errorf("%s of %s has ended", f.record.Kind, f.record.Target)
	}
	seen, err := run(ctx)
	if err != nil {
		f.record.Proofs = append(f.record.Proofs, fmt.Sprintf("%s, not proven: %v", step, err))
		return fmt.Errorf("%s of %s: %w", f.record.Kind, f.record.Target, err)
	}
	if seen != "" {
		f.record.Proofs = append(f.record.Proofs, step+": "+seen)
	}
	return nil
}

// Confirm proves that the fault has taken effect and has not lapsed. Whatever was seen between two
// calls that succeed was seen under the fault.
func (f *Fault) Confirm(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	return f.observe(ctx, "held", f.mechanism.confirm)
}

// Heal ends the fault and records it. It lifts a pause or a partition even if ctx has ended. After a
// kill or a deletion it waits for the replacement to run, or returns a *NotReplacedError.
func (f *Fault) Heal(ctx context.Context) error {
	f.mu.Lock()
	var err error
	if !f.ended {
		err = f.observe(ctx, "end", f.mechanism.awaitRecovery)
	}
	f.mu.Unlock()
	return errors.Join(err, f.end())
}

func (f *Fault) end() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return f.endErr
	}
	ctx, cancel := context.WithTimeout(context.Background(), actionLimit)
	defer cancel()
	f.record.End = time.Now().UTC()
	f.endErr = f.observe(ctx, "end", f.mechanism.release)
	f.ended = true
	if f.afterEnd != nil {
		f.afterEnd()
	}
	if !f.record.Start.IsZero() {
		f.save(f.record)
	}
	return f.endErr
}

const pollInterval = 100 * time.Millisecond

// ErrWrongTarget marks a refusal to touch something that is not provably the intended target.
var ErrWrongTarget = errors.New("refusing the target")

// Target is one container, and the chain of UIDs that makes it the harness's to touch.
type Target struct {
	// Owner is the UID of the fixture's resource, from which owner references must lead to the pod.
	Owner     types.UID
	Namespace string
	Pod       string
	PodUID    types.UID
	Container string
	// ContainerID is as in the pod's status, with or without the runtime's prefix.
	ContainerID string
	// Port is where its peers connect. Only the proof of a partition by Chaos Mesh needs it.
	Port uint16
	// OwnerIsNamespace says that Owner is the UID of Namespace, which the harness made, and that the pod needs no owner.
	OwnerIsNamespace bool

	// expendable says that nothing need take its place, and that its pod may be removed as soon as it has ended.
	expendable bool
}

// verify reads the whole chain afresh, and returns the pod and the chain in words.
func (t Target) verify(ctx context.Context, c client.Reader) (*corev1.Pod, string, error) {
	pod, chain, err := t.verifyPod(ctx, c)
	if err != nil {
		return nil, "", err
	}
	status := kube.ContainerStatus(pod, t.Container)
	switch {
	case status.State.Running == nil:
		return nil, "", fmt.Errorf("%w: pod %s has no running container %s", ErrWrongTarget, t.Pod, t.Container)
	case !t.is(status.ContainerID):
		return nil, "", fmt.Errorf("%w: container %s of pod %s is %.12s, not %.12q", ErrWrongTarget, t.Container, t.Pod, bareID(status.ContainerID), bareID(t.ContainerID))
	}
	return pod, fmt.Sprintf("%s > container %.12s", chain, bareID(t.ContainerID)), nil
}

// verifyPod is verify for a fault that does not depend on the container.
func (t Target) verifyPod(ctx context.Context, c client.Reader) (*corev1.Pod, string, error) {
	pod := &corev1.Pod{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.Pod}, pod); err != nil {
		return nil, "", err
	}
	if pod.UID != t.PodUID {
		return nil, "", fmt.Errorf("%w: pod %s has UID %s, not %q", ErrWrongTarget, t.Pod, pod.UID, t.PodUID)
	}
	owners, err := t.owners(ctx, c, pod)
	if err != nil {
		return nil, "", err
	}
	if owners == "" {
		return nil, "", fmt.Errorf("%w: no chain of owners leads from UID %q to pod %s", ErrWrongTarget, t.Owner, t.Pod)
	}
	return pod, fmt.Sprintf("%s > Pod %s (%s)", owners, t.Pod, pod.UID), nil
}

func (t Target) owners(ctx context.Context, c client.Reader, pod *corev1.Pod) (string, error) {
	if !t.OwnerIsNamespace {
		return kube.Owners(ctx, c, t.Owner, pod)
	}
	namespace := &corev1.Namespace{}
	if err := c.Get(ctx, client.ObjectKey{Name: t.Namespace}, namespace); err != nil || namespace.UID != t.Owner {
		return "", err
	}
	return fmt.Sprintf("Namespace %s (%s)", t.Namespace, t.Owner), nil
}

func (t Target) is(containerID string) bool { return bareID(containerID) == bareID(t.ContainerID) }

func bareID(containerID string) string { return containerID[strings.LastIndex(containerID, "/")+1:] }
