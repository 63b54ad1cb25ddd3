package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
)

// testPod has a container for each image, all with one command.
func (c *Cluster) testPod(name string, images []evidence.Image, command ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: homeOf(c.RunID), Name: name, Labels: c.labels()},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	if c.PullSecret != nil {
		pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: kube.PullSecretName}}
	}
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: fmt.Sprint("image-", i), Image: image.Reference, ImagePullPolicy: corev1.PullAlways, Command: command,
			Resources:       corev1.ResourceRequirements{Requests: small},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		})
	}
	return pod
}

// runPod creates a pod, shows it to judge until that is content, and deletes it.
func (c *Cluster) runPod(ctx context.Context, what string, pod *corev1.Pod, judge func(context.Context) error) error {
	// Pods are refused until the namespace has its default account.
	if err := await(ctx, "the default service account", requestTimeout, func(ctx context.Context) error {
		return c.conn.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: "default"}, &corev1.ServiceAccount{})
	}); err != nil {
		return err
	}
	if err := c.conn.Create(ctx, pod); err != nil {
		return err
	}
	err := await(ctx, what, pullTimeout, func(ctx context.Context) error {
		if err := c.conn.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		return judge(ctx)
	})
	return errors.Join(err, c.conn.Delete(context.WithoutCancel(ctx), pod, client.Preconditions{UID: &pod.UID}))
}

// tryExec goes the way of every connection to a database, and learns the cluster's DNS domain on it.
func (c *Cluster) tryExec(ctx context.Context) error {
	pod := c.testPod("exec", []evidence.Image{c.Agent}, kube.AgentProgram, "pause")
	return c.runPod(ctx, "an exec", pod, func(ctx context.Context) error {
		if pod.Status.Phase == corev1.PodPending {
			return errors.New(kube.DescribePod(pod))
		}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		var domain strings.Builder
		if err := c.conn.Exec(ctx, pod.Namespace, pod.Name, []string{kube.AgentProgram, "domain"}, nil, &domain); err != nil {
			return wait.Final(err)
		}
		c.Domain = domain.String()
		return nil
	})
}

// tryImages keeps an image that the nodes cannot get from showing as an operator that stalls. Its
// containers name a program that no image has, so each is pulled and none runs.
func (c *Cluster) tryImages(ctx context.Context) (string, error) {
	if c.PullSecret != nil {
		if err := c.conn.Create(ctx, kube.PullSecretIn(homeOf(c.RunID), c.PullSecret)); err != nil {
			return "", err
		}
	}
	pod := c.testPod("images", c.Pulls, "/assay-only-pulls")
	err := c.runPod(ctx, "a node to pull the images", pod, func(ctx context.Context) error {
		return pulled(pod, c.Pulls, func(imageID, asked string) bool {
			return kube.NamesOfImage(ctx, c.conn, pod.Spec.NodeName, imageID, asked) != nil
		})
	})
	return fmt.Sprintf("one did, for all %d", len(c.Pulls)), err
}

var (
	notPulled = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "RegistryUnavailable", "SignatureValidationFailed"}
	// notStarted come only after the pull. CRI-O reports no digest for such a container, so that is left to image.running-digest.
	notStarted = []string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError"}
)

// pulled asks same whether a digest that is not pinned is a second name of the image.
func pulled(pod *corev1.Pod, images []evidence.Image, same func(imageID, asked string) bool) error {
	if added := len(pod.Spec.InitContainers) + len(pod.Spec.Containers) - len(images); added > 0 {
		return wait.Final(fmt.Errorf("the cluster added %d containers to the run's pod, whose images nobody has pinned; have its webhook leave out namespaces with the label %s", added, kube.LabelRun))
	}
	var pending []string
	for i, image := range images {
		status := kube.ContainerStatus(pod, pod.Spec.Containers[i].Name)
		_, hex, reported := strings.Cut(status.ImageID, "sha256:")
		switch waiting := valueOf(status.State.Waiting); {
		case reported && !slices.Contains([]string{image.Index, image.Manifest, image.Config}, "sha256:"+hex) && !same(status.ImageID, image.Reference):
			return wait.Final(fmt.Errorf("node %s reports %s for %s, and does not list the two as one image, so no container could be tied to it", pod.Spec.NodeName, status.ImageID, image.Reference))
		case reported, slices.Contains(notStarted, waiting.Reason):
		case slices.Contains(notPulled, waiting.Reason):
			return wait.Final(fmt.Errorf("node %s cannot pull %s: %s; if the registry needs credentials, give --pull-secret", pod.Spec.NodeName, image.Reference, waiting.Message))
		default:
			pending = append(pending, strings.TrimSpace(fmt.Sprintf("the %s image is not there yet %s %s", image.Role, waiting.Reason, waiting.Message)))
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

// ReadPullSecret returns the Docker configuration in one of the user's Secrets.
func ReadPullSecret(ctx context.Context, conn *kube.Conn, key client.ObjectKey) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var secret corev1.Secret
	if err := conn.Get(ctx, key, &secret); err != nil {
		return nil, err
	}
	if secret.Type != corev1.SecretTypeDockerConfigJson {
		return nil, fmt.Errorf("%s has the type %s", key, secret.Type)
	}
	return secret.Data[corev1.DockerConfigJsonKey], nil
}
