// Package standin turns pods into sleepers at admission, for operators whose database images cannot be had.
package standin

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	program = "/assay-agent"
	nonRoot = 65532
)

// replace returns the spec of a pod that any node can run at once. It keeps what an operator may read
// back, such as its containers' names, ports and variables, and its claims stay in use.
// realImages are for the containers that are not to be stand-ins, by name.
func replace(pod *corev1.Pod, image string, realImages map[string]string) *corev1.PodSpec {
	spec := pod.Spec.DeepCopy()
	spec.Affinity, spec.TopologySpreadConstraints, spec.NodeSelector, spec.ReadinessGates = nil, nil, nil, nil
	spec.Resources, spec.ResourceClaims, spec.HostNetwork = nil, nil, false
	// A signal that comes before the sleeper listens for it is lost.
	spec.TerminationGracePeriodSeconds = new(int64(2))
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	spec.SecurityContext.Sysctls = nil

	// A kubelet does not wait for a volume that nothing mounts, such as a Secret that was never made.
	unclaimed := func(name string) bool {
		return !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == name && (v.PersistentVolumeClaim != nil || v.Ephemeral != nil)
		})
	}
	owner := metav1.GetControllerOf(pod)
	task := owner != nil && owner.Kind == "Job"
	change := func(c *corev1.Container, ends bool) {
		unburden(c)
		if realImages[c.Name] != "" {
			c.Image = realImages[c.Name]
			return
		}
		c.SecurityContext.RunAsUser = cmp.Or(c.SecurityContext.RunAsUser, spec.SecurityContext.RunAsUser, new(int64(nonRoot)))
		replaceContainer(c, image, ends, unclaimed)
	}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		change(c, !sidecar)
	}
	for i := range spec.Containers {
		change(&spec.Containers[i], task)
	}
	return spec
}

// unburden drops what a node may be unable to give a container.
func unburden(c *corev1.Container) {
	c.ImagePullPolicy = corev1.PullIfNotPresent
	// With no request at all, it could take a minute to start on a busy node.
	c.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}}
	for i := range c.Ports {
		c.Ports[i].HostPort = 0
	}
	c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	c.SecurityContext.Privileged = nil
	if c.SecurityContext.Capabilities != nil {
		c.SecurityContext.Capabilities.Add = nil
	}
}

func replaceContainer(c *corev1.Container, image string, ends bool, unclaimed func(volume string) bool) {
	c.Image, c.WorkingDir = image, ""
	c.Command, c.Args = []string{program}, []string{"pause"}
	if ends {
		c.Args = []string{"succeed"}
	}
	c.LivenessProbe, c.ReadinessProbe, c.StartupProbe, c.Lifecycle = nil, nil, nil, nil
	c.EnvFrom = nil
	c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return unclaimed(m.Name) })
	for i := range c.VolumeMounts {
		c.VolumeMounts[i].SubPathExpr = "" // its variable may be missing
	}
	for _, v := range c.Env {
		switch from := v.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			from.SecretKeyRef.Optional = new(true)
		case from.ConfigMapKeyRef != nil:
			from.ConfigMapKeyRef.Optional = new(true)
		}
	}
}

// keep returns the spec for an update of a stand-in. An operator that sends its own idea of the pod
// again would bring the real image back, or be refused for changing what cannot change.
func keep(old, updated *corev1.Pod) *corev1.PodSpec {
	spec := old.Spec.DeepCopy()
	spec.Tolerations, spec.SchedulingGates, spec.ActiveDeadlineSeconds = updated.Spec.Tolerations, updated.Spec.SchedulingGates, updated.Spec.ActiveDeadlineSeconds
	return spec
}
