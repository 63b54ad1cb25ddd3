package fault

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Evict asks the Eviction API once to remove a pod, which need not be running. If the apiserver refuses,
// the error wraps its answer and nothing is recorded.
func (in *Injector) Evict(ctx context.Context, t Target) (*Fault, error) {
	return in.inject(ctx, KindEvictPod, t, eviction{deletion{victim{Target: t, config: in.config, earlier: map[types.UID]bool{}}}})
}

// eviction is a deletion that a disruption budget can refuse.
type eviction struct{ deletion }

func (e eviction) prepare(ctx context.Context) (string, error) {
	if err := e.noteEarlier(ctx); err != nil {
		return "", err
	}
	_, chain, err := e.verifyPod(ctx, e.config.Conn)
	return chain, err
}

func (e eviction) apply(ctx context.Context) (string, error) {
	pod := metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Pod}
	return "the apiserver accepted the eviction, with the pod's UID as a precondition",
		e.config.Conn.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: pod},
			&policyv1.Eviction{ObjectMeta: pod, DeleteOptions: metav1.NewPreconditionDeleteOptions(string(e.PodUID))})
}
