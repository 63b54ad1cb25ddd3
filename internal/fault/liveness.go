package fault

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ErrKilledFrozen ends a pause whose container never ran again. The kubelet kills one that fails its liveness probe.
var ErrKilledFrozen = errors.New("the kubelet killed the frozen container")

// killReport is how long the kubelet may take to report a container's end.
const killReport = 10 * time.Second

// endWatch follows a container to its end, which its pod's status forgets at the next restart.
type endWatch struct {
	stop     context.CancelFunc
	over     chan struct{}
	exitCode int32
}

// watchProbed returns nil for a container without a liveness probe.
func watchProbed(v victim, pod *corev1.Pod) *endWatch {
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == v.Container && c.LivenessProbe != nil }) {
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &endWatch{stop: stop, over: make(chan struct{})}
	go func() {
		defer close(w.over)
		_, w.exitCode, _ = v.awaitEnd(ctx) // It fails only when it is stopped.
	}()
	return w
}

// killed says whether SIGKILL ended it. One that had been thawed would have ended on the SIGTERM that comes first.
func (w *endWatch) killed(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, killReport)
	defer cancel()
	select {
	case <-w.over:
		return w.exitCode == exitKilled
	case <-ctx.Done():
		return false
	}
}
