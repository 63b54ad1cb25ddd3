package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deletionPatience is how long another's operator, and the pods that it stops, may take over a delete.
const deletionPatience = 2 * time.Minute

// marks says whether an object is the database's, by its owner, its name or its labels.
func (h *holding) marks(o metav1.Object) bool {
	for _, value := range o.GetLabels() {
		if value == h.uid || strings.Contains(value, h.args.Name) {
			return true
		}
	}
	return strings.Contains(o.GetName(), h.args.Name) ||
		slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return string(owner.UID) == h.uid })
}

// footprint lists what must go with the database. Secrets and the like may be kept on purpose, and so may
// claims, unless the profile can ask for their deletion.
func (h *holding) footprint(ctx context.Context) (names []string, err error) {
	lists := map[string]client.ObjectList{"statefulset": &appsv1.StatefulSetList{}, "deployment": &appsv1.DeploymentList{}, "pod": &corev1.PodList{}}
	if h.CanDeleteVolumes() {
		lists["claim"] = &corev1.PersistentVolumeClaimList{}
	}
	for kind, list := range lists {
		if err := h.Client().List(ctx, list, client.InNamespace(h.Namespace())); err != nil {
			return nil, err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			pod, isPod := item.(*corev1.Pod)
			ended := isPod && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
			if o, ok := item.(metav1.Object); ok && !ended && h.marks(o) {
				names = append(names, kind+"/"+o.GetName())
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return names, nil
}

// atStake tells what a delete will have to remove, and returns an error if its going would show nothing.
func (h *holding) atStake(ctx context.Context) (string, error) {
	names, err := h.footprint(ctx)
	if err != nil || len(names) > 0 {
		return fmt.Sprintf(", and so was all of %v", names), err
	}
	resource, err := h.resource(ctx)
	if resource == nil || len(resource.GetFinalizers()) == 0 {
		return "", errors.Join(errors.New("the database had no finalizer, workload or claim, so its deletion would ask nothing of the operator"), err)
	}
	return fmt.Sprintf(", which %v had held", resource.GetFinalizers()), nil
}

// awaitVacated waits for a deletion, and then takes neither the resource's end nor its objects' on trust.
func (h *holding) awaitVacated(ctx context.Context, deletion Operation) error {
	if err := deletion.Wait(ctx); err != nil {
		return err
	}
	return h.awaitNothingLeft(ctx)
}

func (h *holding) awaitNothingLeft(ctx context.Context) error {
	if err := h.awaitGone(ctx); err != nil {
		return err
	}
	return Await(ctx, "the objects of "+h.args.Name+", whose resource is gone, to go too", deletionPatience, func(ctx context.Context) error {
		names, err := h.footprint(ctx)
		if len(names) > 0 {
			err = fmt.Errorf("%v are still there", names)
		}
		return err
	})
}
