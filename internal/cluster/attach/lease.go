package attach

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

const (
	renewEvery = 2 * time.Second
	// leaseDuration is how long a run must be seen to be silent to count as dead.
	leaseDuration = 20 * time.Second
)

func leaseOf(run string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: homeOf(run), Name: "assay-run"}}
}

// holdLease shows that the run is alive, until the function that it returns is called.
func holdLease(ctx context.Context, conn *kube.Conn, run string) (stop func(), err error) {
	lease := leaseOf(run)
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &run, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), RenewTime: new(metav1.NowMicro())}
	if err := conn.Create(ctx, lease); err != nil {
		return nil, err
	}
	// The clean-up after an interruption is still the run's own.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for tick := time.Tick(renewEvery); ctx.Err() == nil; <-tick {
			request, done := context.WithTimeout(ctx, leaseDuration/4)
			patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
			_ = conn.Patch(request, leaseOf(run), client.RawPatch(types.MergePatchType, patch)) // lostLease reports a lease that is gone
			done()
		}
	}()
	return cancel, nil
}

// lostLease says so if the run no longer has its lease.
func (c *Cluster) lostLease(ctx context.Context) ([]string, error) {
	lease := leaseOf(c.RunID)
	err := client.IgnoreNotFound(c.conn.Get(ctx, client.ObjectKeyFromObject(lease), lease))
	if err != nil || valueOf(lease.Spec.HolderIdentity) != "" {
		return nil, err
	}
	return []string{"the run has lost its lease: it was taken for dead, or its namespace was deleted"}, nil
}

func release(ctx context.Context, conn *kube.Conn, lease *coordinationv1.Lease) error {
	patch := `{"spec":{"holderIdentity":null}}`
	if lease.ResourceVersion != "" {
		patch = fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"spec":{"holderIdentity":null}}`, lease.ResourceVersion)
	}
	return client.IgnoreNotFound(conn.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// takeOver says whether a run is dead, and then takes its lease, so that a run which was only suspended
// stops when it wakes. It watches the lease and reads no time from it, so that no two clocks are compared.
func takeOver(ctx context.Context, conn *kube.Conn, run string) (bool, error) {
	lease := leaseOf(run)
	if err := conn.Get(ctx, client.ObjectKeyFromObject(lease), lease); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	seen := lease.ResourceVersion
	if seen != "" && valueOf(lease.Spec.HolderIdentity) == "" {
		return true, nil
	}
	silence := errors.New("silence")
	watching, cancel := context.WithTimeoutCause(ctx, leaseDuration, silence)
	defer cancel()
	err := kube.Until(watching, conn, &coordinationv1.LeaseList{}, func(present map[string]*coordinationv1.Lease) bool {
		return valueOf(present[lease.Name]).ResourceVersion != seen
	}, kube.Named(lease.Namespace, lease.Name)...)
	if !errors.Is(err, silence) {
		return false, err
	}
	if err = release(ctx, conn, lease); apierrors.IsConflict(err) {
		return false, nil
	}
	return err == nil, err
}
