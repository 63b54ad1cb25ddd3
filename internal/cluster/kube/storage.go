package kube

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
)

// DefaultAmong returns the default class, or nil. It takes the newest of several, as Kubernetes does.
func DefaultAmong(classes []storagev1.StorageClass) *storagev1.StorageClass {
	classes = slices.DeleteFunc(slices.Clone(classes), func(c storagev1.StorageClass) bool {
		return c.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" && c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] != "true"
	})
	if len(classes) == 0 {
		return nil
	}
	return new(slices.MaxFunc(classes, func(a, b storagev1.StorageClass) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
}

// DefaultClass returns the name of the cluster's default class, or nothing.
func DefaultClass(ctx context.Context, conn *Conn) (string, error) {
	var classes storagev1.StorageClassList
	if err := conn.List(ctx, &classes); err != nil {
		return "", fmt.Errorf("reading the StorageClasses: %w", err)
	}
	if class := DefaultAmong(classes.Items); class != nil {
		return class.Name, nil
	}
	return "", nil
}
