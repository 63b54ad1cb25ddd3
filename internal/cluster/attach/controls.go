package attach

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/run/preflight"
)

const (
	// decoyTime is how long the decoy must be left alone before the first scenario. An idle operator
	// answers within milliseconds.
	decoyTime   = 5 * time.Second
	pullTimeout = 10 * time.Minute
)

// Controls tries what no reading can show: that a node gets the images, and that nobody takes up a database.
func (c *Cluster) Controls(ctx context.Context) []evidence.Reading {
	var pulled error
	var wg sync.WaitGroup
	wg.Go(func() { pulled = c.tryImages(ctx) })
	observed, touched := c.tryDecoy(ctx)
	wg.Wait()
	return []evidence.Reading{
		preflight.Reading("images", "a node that pulls each image and reports a pinned digest for it", fmt.Sprintf("one did, for all %d", len(c.Images)), pulled),
		preflight.Reading("decoy", "a database that nobody acts on while the run has no operator", observed, touched),
	}
}

func (c *Cluster) tryDecoy(ctx context.Context) (string, error) {
	images := map[string]string{}
	for _, image := range c.Images {
		images[image.Role] = image.Reference
	}
	decoy, err := c.operator.database(homeOf(c.RunID), images)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(c.operator.kinds, func(k schema.GroupVersionKind) bool { return k.Kind == decoy.GetKind() }) {
		return "not tried, since a " + decoy.GetKind() + " is no custom resource", nil
	}
	// An object that cannot be converted would stall the garbage collector of the whole cluster.
	if slices.ContainsFunc(c.operator.crds, converts) {
		return "not tried, since the subject's kinds need its conversion webhook", nil
	}
	if namespaced, err := c.conn.IsObjectNamespaced(decoy); err != nil || !namespaced {
		return "", errors.Join(err, fmt.Errorf("%s cannot be made in a namespace", describe(decoy)))
	}
	decoy.SetLabels(labels.Merge(decoy.GetLabels(), c.labels()))
	if err := c.conn.Create(ctx, decoy); err != nil {
		return "", fmt.Errorf("the cluster refused %s: %w", describe(decoy), err)
	}
	c.decoy = decoy
	began := time.Now()
	if err := await(ctx, "the decoy to be left alone", decoyTime+requestTimeout, func(ctx context.Context) error {
		over := time.Since(began) > decoyTime
		found, err := c.decoyTouched(ctx)
		switch {
		case len(found) > 0:
			return wait.Final(causes(found))
		case err == nil && !over:
			return errors.New("nobody has touched it yet")
		}
		return err
	}); err != nil {
		return "", err
	}
	observed := fmt.Sprintf("%s was left alone for %s", describe(decoy), decoyTime)
	if c.Subject.Install.Namespaced {
		return observed + ", and is watched until the run ends", nil
	}
	// The run's own operator would take it up.
	c.decoy = nil
	return observed, c.conn.Delete(ctx, decoy, client.Preconditions{UID: new(decoy.GetUID())})
}

// decoyTouched deletes a decoy that was taken up, while that operator is still there to let go of it.
func (c *Cluster) decoyTouched(ctx context.Context) (found []string, err error) {
	c.decoyMu.Lock()
	defer c.decoyMu.Unlock()
	if c.decoy == nil || c.touches != nil {
		return c.touches, nil
	}
	if c.touches, err = c.inspectDecoy(ctx); c.touches != nil {
		_ = c.conn.Delete(ctx, c.decoy, client.Preconditions{UID: new(c.decoy.GetUID())}) // the clean-up tries again
	}
	return c.touches, err
}

// inspectDecoy overlooks labels and annotations, which tools of every kind add.
func (c *Cluster) inspectDecoy(ctx context.Context) (found []string, err error) {
	now := &unstructured.Unstructured{}
	now.SetGroupVersionKind(c.decoy.GroupVersionKind())
	switch err := c.conn.Get(ctx, client.ObjectKeyFromObject(c.decoy), now); {
	case apierrors.IsNotFound(err):
		return []string{"the decoy " + describe(c.decoy) + " was deleted"}, nil
	case err != nil:
		return nil, err
	case now.GetGeneration() != c.decoy.GetGeneration() || !slices.Equal(now.GetFinalizers(), c.decoy.GetFinalizers()) ||
		!reflect.DeepEqual(now.Object["status"], c.decoy.Object["status"]):
		var writers []string
		for _, entry := range now.GetManagedFields() {
			if entry.Manager != fieldManager && !slices.Contains(writers, entry.Manager) {
				writers = append(writers, entry.Manager)
			}
		}
		found = append(found, fmt.Sprintf("another operator, writing as %q, acted on the decoy %s; if that is the run's own, the profile does not confine it", writers, describe(now)))
	}
	workloads, err := kube.ListKinds(ctx, c.conn, []schema.GroupVersionKind{
		appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("Deployment"), corev1.SchemeGroupVersion.WithKind("Pod"),
	}, client.InNamespace(now.GetNamespace()))
	for _, w := range workloads {
		if strings.Contains(w.Name, now.GetName()) || slices.ContainsFunc(w.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == now.GetUID() }) {
			found = append(found, fmt.Sprintf("another operator made %s for the decoy", describe(w)))
		}
	}
	return found, err
}

// tryImages keeps an image that the nodes cannot get from showing as an operator that stalls. Its
// containers name a program that no image has, so each is pulled and none runs.
func (c *Cluster) tryImages(ctx context.Context) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: homeOf(c.RunID), Name: "images", Labels: c.labels()},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	for i, image := range c.Images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: fmt.Sprint("image-", i), Image: image.Reference, ImagePullPolicy: corev1.PullAlways, Command: []string{"/assay-only-pulls"},
			Resources:       corev1.ResourceRequirements{Requests: small},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		})
	}
	// Pods are refused until the namespace has its default account.
	if err := await(ctx, "the default service account", requestTimeout, func(ctx context.Context) error {
		return c.conn.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: "default"}, &corev1.ServiceAccount{})
	}); err != nil {
		return err
	}
	if err := c.conn.Create(ctx, pod); err != nil {
		return err
	}
	err := await(ctx, "a node to pull the images", pullTimeout, func(ctx context.Context) error {
		if err := c.conn.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		return pulled(pod, c.Images)
	})
	return errors.Join(err, c.conn.Delete(context.WithoutCancel(ctx), pod, client.Preconditions{UID: &pod.UID}))
}

func pulled(pod *corev1.Pod, images []evidence.Image) error {
	if added := len(pod.Spec.InitContainers) + len(pod.Spec.Containers) - len(images); added > 0 {
		return wait.Final(fmt.Errorf("the cluster added %d containers to the run's pod, whose images nobody has pinned; have its webhook leave out namespaces with the label %s", added, kube.LabelRun))
	}
	var pending []string
	for i, image := range images {
		status := kube.ContainerStatus(pod, pod.Spec.Containers[i].Name)
		_, hex, reported := strings.Cut(status.ImageID, "sha256:")
		switch waiting := valueOf(status.State.Waiting); {
		case reported && !slices.Contains([]string{image.Index, image.Manifest, image.Config}, "sha256:"+hex):
			return wait.Final(fmt.Errorf("node %s reports %s for %s, so no container could be tied to that image", pod.Spec.NodeName, status.ImageID, image.Reference))
		case reported:
		case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "RegistryUnavailable", "SignatureValidationFailed"}, waiting.Reason):
			return wait.Final(fmt.Errorf("node %s cannot pull %s: %s", pod.Spec.NodeName, image.Reference, waiting.Message))
		default:
			pending = append(pending, strings.TrimSpace(fmt.Sprintf("no digest for %s %s %s", image.Role, waiting.Reason, waiting.Message)))
		}
	}
	if len(pending) == 0 {
		return nil
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return fmt.Errorf("its pod is not scheduled: %s", condition.Message)
		}
	}
	return causes(pending)
}
