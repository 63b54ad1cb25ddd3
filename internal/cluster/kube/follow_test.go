package kube

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gateway answers a watch with the status 410, where an apiserver sends an event.
type gateway struct{ client.WithWatch }

func (gateway) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.SetResourceVersion("1")
	return nil
}

func (gateway) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return nil, apierrors.NewResourceExpired("too old")
}

func TestAWatchThatIsRefusedAsTooOldEnds(t *testing.T) {
	feed, err := FollowEvery[*corev1.Pod](t.Context(), gateway{}, &corev1.PodList{})
	require.NoError(t, err)
	require.ErrorContains(t, feed.Each(func(Change[*corev1.Pod]) {}), "too old")
}
