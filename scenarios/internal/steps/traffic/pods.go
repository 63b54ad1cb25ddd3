package traffic

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

// podWatch is every change to the pods of a namespace from the moment that it was opened, so that
// no state is too brief to be seen.
type podWatch struct{ watch.Interface }

// WatchPods begins to watch the pods of the fixture's namespace.
func WatchPods(ctx context.Context, f sdk.Fixture) (podWatch, error) {
	var now corev1.PodList
	if err := f.Client().List(ctx, &now, client.InNamespace(f.Namespace())); err != nil {
		return podWatch{}, err
	}
	w, err := f.Client().Watch(ctx, &corev1.PodList{}, client.InNamespace(f.Namespace()),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: now.ResourceVersion}})
	return podWatch{w}, err
}

// Until shows each change to done until it returns true.
func (w podWatch) Until(ctx context.Context, done func(pod *corev1.Pod, gone bool) bool) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-w.ResultChan():
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				return errors.Join(errors.New("the watch of the pods broke"), ctx.Err())
			}
			if done(pod, event.Type == watch.Deleted) {
				return nil
			}
		}
	}
}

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
