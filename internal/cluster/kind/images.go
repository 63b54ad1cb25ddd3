package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/image"
)

// A pod with imagePullPolicy Always asks a registry even for an image that its node has. So the images
// are named after one on each node's loopback, to which containerd speaks plain HTTP unasked.
//
// The address also sorts before "docker.io/library/import-DATE", the second name that an import gives,
// whose digest is that of the archive's index. containerd reports an image's first name as its imageID.
const (
	registryHost = "127.0.0.1"
	registryPort = 5077
	// contentDir is where containerd keeps what was imported.
	contentDir = "/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256"
)

var registryAddress = fmt.Sprintf("%s:%d", registryHost, registryPort)

// Rename gives a pin the reference that its image has once it is loaded.
func Rename(role string, pin image.Pin) (image.Pin, error) {
	repo, err := image.RepositoryUnder(registryAddress, role)
	pin.Reference = repo.Name() + "@" + pin.Manifest
	return pin, err
}

// Load puts a renamed image on each worker, unless it is there already. It calls starting before it does.
func (c *Cluster) Load(ctx context.Context, store *image.Store, pin image.Pin, starting func()) error {
	c.loading.Lock()
	defer c.loading.Unlock()
	if slices.Contains(c.loaded, pin.Reference) {
		return nil
	}
	starting()
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range c.workers {
		group.Go(func() error {
			archive, w := io.Pipe()
			defer archive.Close()
			defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
			go func() { w.CloseWithError(store.WriteNamedArchive(pin, w)) }()
			if err := nodeutils.LoadImageArchive(node, archive); err != nil {
				return fmt.Errorf("loading %s into %s: %w", pin.Reference, node, explain(err))
			}
			return nil
		})
	}
	err := group.Wait()
	if err == nil {
		c.loaded = append(c.loaded, pin.Reference)
	}
	return err
}

// StartRegistries starts each worker's registry from the agent's image, which must be loaded.
func (c *Cluster) StartRegistries(ctx context.Context, agent image.Pin) error {
	conn, err := kube.Connect(c.Config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, errors.New("it did not become ready on every worker"))
	defer cancel()
	set := registries(agent.Reference)
	if err = conn.Create(ctx, set); err == nil {
		err = kube.Until(ctx, conn, &appsv1.DaemonSetList{}, func(present map[string]*appsv1.DaemonSet) bool {
			return present[set.Name] != nil && int(present[set.Name].Status.NumberReady) == len(c.workers)
		}, kube.Named(set.Namespace, set.Name)...)
	}
	if err != nil {
		return fmt.Errorf("starting the DaemonSet %s/%s: %w", set.Namespace, set.Name, err)
	}
	return nil
}

func registries(agent string) *appsv1.DaemonSet {
	labels := map[string]string{"app.kubernetes.io/name": "assay-registry"}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "assay-registry"},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				HostNetwork: true, AutomountServiceAccountToken: new(false),
				Volumes: []corev1.Volume{{Name: "content", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: contentDir}}}},
				Containers: []corev1.Container{{
					Name: "registry", Image: agent, ImagePullPolicy: corev1.PullNever, Args: []string{"registry", registryAddress, "/content"},
					VolumeMounts: []corev1.VolumeMount{{Name: "content", MountPath: "/content", ReadOnly: true}},
					ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{
						HTTPGet: &corev1.HTTPGetAction{Host: registryHost, Port: intstr.FromInt32(registryPort), Path: "/v2/"},
					}},
				}},
			}},
		},
	}
}
