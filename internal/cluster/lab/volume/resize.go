package volume

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// resync is when a resize that failed is tried again.
const resync = 10 * time.Second

// startResizer grants each claim that asks for more. A folder has no limit, so only the records change.
func startResizer(ctx context.Context, client kubernetes.Interface) error {
	see := func(object any) {
		claim := object.(*corev1.PersistentVolumeClaim)
		if err := resize(ctx, client, claim); err != nil {
			slog.Error("cannot resize a volume", "claim", claim.Namespace+"/"+claim.Name, "error", err)
		}
	}
	claims := informers.NewPersistentVolumeClaimInformer(client, metav1.NamespaceAll, resync, nil)
	if _, err := claims.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, now any) { see(now) }}); err != nil {
		return err
	}
	go claims.RunWithContext(ctx)
	return nil
}

func resize(ctx context.Context, client kubernetes.Interface, claim *corev1.PersistentVolumeClaim) error {
	size := claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase != corev1.ClaimBound || claim.Status.Capacity.Storage().Cmp(*size) >= 0 {
		return nil
	}
	volumes := client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil || volume.Annotations[nodeAnnotation] == "" {
		return err
	}
	volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *size}
	if _, err := volumes.Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"capacity":{"storage":%q}}}`, claim.UID, size)
	_, err = client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
