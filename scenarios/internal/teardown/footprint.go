package teardown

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

	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// deletionPatience is how long another's operator, and the pods that it stops, may take over a delete.
const deletionPatience = 2 * time.Minute

// owns says whether an object is the database's, by its owner, its name or its labels.
func owns(db *tenant.DB, o metav1.Object) bool {
	for _, value := range o.GetLabels() {
		if value == db.UID || strings.Contains(value, db.Args.Name) {
			return true
		}
	}
	return strings.Contains(o.GetName(), db.Args.Name) || isOwner(db, o)
}

func isOwner(db *tenant.DB, o metav1.Object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return string(owner.UID) == db.UID })
}

// mustGo leaves out a pod that has ended, and a claim that may be kept on purpose. A claim may not be kept if the
// profile has asked for its deletion, or while the resource is its owner.
func mustGo(db *tenant.DB, o metav1.Object, claimsDeleted bool) bool {
	switch o := o.(type) {
	case *corev1.Pod:
		return owns(db, o) && o.Status.Phase != corev1.PodSucceeded && o.Status.Phase != corev1.PodFailed
	case *corev1.PersistentVolumeClaim:
		return isOwner(db, o) || claimsDeleted && owns(db, o)
	}
	return owns(db, o)
}

// objectsOf lists what must go with the database. Secrets and the like may be kept on purpose.
func objectsOf(ctx context.Context, db *tenant.DB) (names []string, err error) {
	lists := map[string]client.ObjectList{
		"statefulset": &appsv1.StatefulSetList{}, "deployment": &appsv1.DeploymentList{}, "pod": &corev1.PodList{}, "claim": &corev1.PersistentVolumeClaimList{},
	}
	for kind, list := range lists {
		if err := db.Client().List(ctx, list, client.InNamespace(db.Namespace())); err != nil {
			return nil, err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			if o, ok := item.(metav1.Object); ok && mustGo(db, o, db.CanDeleteVolumes()) {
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

// toBeDeleted tells what a delete will have to remove, and returns an error if its going would show nothing.
func toBeDeleted(ctx context.Context, db *tenant.DB) (string, error) {
	names, err := objectsOf(ctx, db)
	if err != nil || len(names) > 0 {
		return fmt.Sprintf(", and so was all of %v", names), err
	}
	resource, err := db.Resource(ctx)
	if resource == nil || len(resource.GetFinalizers()) == 0 {
		return "", errors.Join(errors.New("the database had no finalizer, workload or claim, so its deletion would ask nothing of the operator"), err)
	}
	return fmt.Sprintf(", which %v had held", resource.GetFinalizers()), nil
}

// awaitDeleted waits for a deletion, and then takes neither the resource's end nor its objects' on trust.
func awaitDeleted(ctx context.Context, db *tenant.DB, deletion sdk.Operation) error {
	if err := deletion.Wait(ctx); err != nil {
		return err
	}
	return awaitNothingLeft(ctx, db)
}

func awaitNothingLeft(ctx context.Context, db *tenant.DB) error {
	if err := db.AwaitGone(ctx); err != nil {
		return err
	}
	return sdk.Await(ctx, "the objects of "+db.Args.Name+", whose resource is gone, to go too", deletionPatience, func(ctx context.Context) error {
		names, err := objectsOf(ctx, db)
		if len(names) > 0 {
			err = fmt.Errorf("%v are still there", names)
		}
		return err
	})
}
