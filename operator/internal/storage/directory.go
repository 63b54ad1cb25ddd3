package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// Directory finds stores for the controllers. Their Secrets are in the operator's own
// namespace, so no tenant sees a key, and a clean-up still has it when the tenant's are gone.
type Directory struct {
	Live      client.Reader
	Namespace string
}

// Use calls use with the named store. What goes wrong with the store is returned as an outcome.
func (d Directory) Use(ctx context.Context, name string, use func(*Store) error) error {
	var secret corev1.Secret
	switch err := d.Live.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: name}, &secret); {
	case apierrors.IsNotFound(err), err == nil && secret.Labels[v1alpha1.StoreLabel] != "true":
		return outcome.Stall("StoreNotFound", "namespace %s has no Secret %s with the label %s=true", d.Namespace, name, v1alpha1.StoreLabel)
	case err != nil:
		return err
	}
	config, err := backupstore.Parse(secret.Data)
	if err != nil {
		return outcome.Stall("StoreInvalid", "Secret %s/%s: %v", d.Namespace, name, err)
	}
	// A reconcile is itself tried again.
	store, err := Open(config, 1, 5*time.Second)
	if err != nil {
		return outcome.Stall("StoreInvalid", "Secret %s/%s: %v", d.Namespace, name, err)
	}
	defer store.Close()
	switch err := use(store); {
	case errors.Is(err, ErrRefused):
		return outcome.Stall("StoreRefused", "%v; check the key in Secret %s/%s", err, d.Namespace, name)
	case errors.Is(err, ErrNoBucket):
		return outcome.Stall("BucketNotFound", "%v; create it, or correct Secret %s/%s", err, d.Namespace, name)
	case errors.Is(err, ErrNoAnswer):
		return outcome.Wait("StoreUnreachable", "%v", err)
	default:
		return err
	}
}

// At is Use for a folder that was recorded earlier. In another bucket it would only seem to be gone.
func (d Directory) At(ctx context.Context, at v1alpha1.Location, use func(*Store) error) error {
	return d.Use(ctx, at.Store, func(s *Store) error {
		if s.Bucket != at.Bucket {
			return outcome.Stall("StoreChanged", "Secret %s/%s names the bucket %s, but the backups are in %s", d.Namespace, at.Store, s.Bucket, at.Bucket)
		}
		return use(s)
	})
}

// OwnerOf identifies db in markers and manifests.
func (d Directory) OwnerOf(ctx context.Context, db *v1alpha1.MongoDB) (backupstore.Owner, error) {
	var system corev1.Namespace
	if err := d.Live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return backupstore.Owner{}, fmt.Errorf("identifying the cluster: %w", err)
	}
	return backupstore.Owner{Cluster: string(system.UID), Namespace: db.Namespace, Name: db.Name, UID: string(db.UID)}, nil
}
