package fault

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/evidence"
)

func TestOnlyAGrantedEvictionOfTheRightPodIsAFault(t *testing.T) {
	c, refuse := newChain(), true
	c.pod.Status.ContainerStatuses = nil
	api := c.client()
	api.WithWatch = interceptor.NewClient(api.WithWatch, interceptor.Funcs{
		SubResourceCreate: func(ctx context.Context, api client.Client, name string, pod, body client.Object, _ ...client.SubResourceCreateOption) error {
			require.Equal(t, c.pod.UID, *body.(*policyv1.Eviction).DeleteOptions.Preconditions.UID)
			if refuse {
				return apierrors.NewTooManyRequests("it would violate the budget", 0)
			}
			return api.SubResource(name).Create(ctx, pod, body)
		},
	})
	var records []evidence.Fault
	in := NewInjector(t.Context(), Config{Conn: api, Record: func(f evidence.Fault) { records = append(records, f) }})

	foreign := c.target
	foreign.Owner = "other"
	_, err := in.Evict(t.Context(), foreign)
	require.ErrorIs(t, err, ErrWrongTarget)
	_, err = in.Evict(t.Context(), c.target)
	require.True(t, apierrors.IsTooManyRequests(err), err)

	refuse = false
	f, err := in.Evict(t.Context(), c.target)
	require.NoError(t, err)
	require.NoError(t, f.Confirm(t.Context()))
	require.NoError(t, in.Close())
	require.Len(t, records, 1)
	require.Equal(t, KindEvictPod, records[0].Kind)
}
