package traffic

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

// NoPodsOf goes by name, since a StatefulSet that was not scaled down replaces a deleted pod.
func NoPodsOf(ctx context.Context, c client.Reader, namespace string, members []sdk.Member) error {
	for _, m := range members {
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: m.Pod}, &corev1.Pod{}); err == nil {
			return fmt.Errorf("there is a pod %s again", m.Pod)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
