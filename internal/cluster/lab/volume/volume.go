// Package volume is the lab's default StorageClass: a volume is a folder on the node of its first pod.
package volume

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/sig-storage-lib-external-provisioner/v13/controller"
)

const (
	className       = "standard"
	provisionerName = "assay.internal/lab"
	nodeAnnotation  = "assay.internal/node"
	// nodeDir holds the volumes, as a node sees it.
	nodeDir = "/var/lib/volumes"
)

// Start creates the StorageClass and serves its claims until ctx ends. A node's /var/lib is
// nodesDir/NODE/var/lib to this process.
//
// No other goroutine may use a Kubernetes client until Start returns. The provisioner's library writes
// to client-go's global scheme without a lock, and a read at that moment kills the process.
func Start(ctx context.Context, client kubernetes.Interface, nodesDir string) error {
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        className,
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		AllowVolumeExpansion: new(true),
		Provisioner:          provisionerName,
		ReclaimPolicy:        new(corev1.PersistentVolumeReclaimDelete),
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	if _, err := client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the StorageClass: %w", err)
	}
	// The finalizer has the folder removed even when the volume is deleted before its claim.
	go controller.NewProvisionController(ctx, client, provisionerName, folders(nodesDir),
		controller.LeaderElection(false), controller.AddFinalizer(true)).Run(ctx)
	return startResizer(ctx, client)
}

type folders string

func (f folders) path(node, volume string) (string, error) {
	if !filepath.IsLocal(node) || filepath.Base(node) != node {
		return "", fmt.Errorf("volume %s is on no node of the lab (%q)", volume, node)
	}
	return filepath.Join(string(f), node, nodeDir, volume), nil
}

// Provision makes a local volume rather than a hostPath one, to which a kubelet applies no fsGroup.
func (f folders) Provision(_ context.Context, o controller.ProvisionOptions) (*corev1.PersistentVolume, controller.ProvisioningState, error) {
	dir, err := f.path(o.SelectedNodeName, o.PVName)
	if err != nil {
		return nil, controller.ProvisioningFinished, err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o777)); err != nil {
		return nil, controller.ProvisioningFinished, err
	}
	onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{o.SelectedNodeName}}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: o.PVName, Annotations: map[string]string{nodeAnnotation: o.SelectedNodeName}},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:                   o.PVC.Spec.AccessModes,
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *o.PVC.Spec.Resources.Requests.Storage()},
			PersistentVolumeReclaimPolicy: *o.StorageClass.ReclaimPolicy,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path.Join(nodeDir, o.PVName)}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
			}},
		},
	}, controller.ProvisioningFinished, nil
}

// Delete removes a released volume's data.
func (f folders) Delete(_ context.Context, volume *corev1.PersistentVolume) error {
	dir, err := f.path(volume.Annotations[nodeAnnotation], volume.Name)
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
