package fault

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	mesh "github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// chaosObject is a PodChaos or a NetworkChaos, and the ids of the records that its status must have.
type chaosObject struct {
	mesh.InnerObject
	ids []string
}

func containerKillObject(c Config, t Target) chaosObject {
	spec := mesh.PodChaosSpec{Action: mesh.ContainerKillAction}
	spec.ContainerNames = []string{t.Container}
	return chaosObject{podChaos(c, t, spec), []string{t.recordID() + "/" + t.Container}}
}

// podKillObject names the pod's own grace period, since Chaos Mesh's default is none.
func podKillObject(c Config, t Target, pod *corev1.Pod) chaosObject {
	spec := mesh.PodChaosSpec{Action: mesh.PodKillAction, GracePeriod: ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)}
	return chaosObject{podChaos(c, t, spec), []string{t.recordID()}}
}

func podChaos(c Config, t Target, spec mesh.PodChaosSpec) *mesh.PodChaos {
	spec.PodSelector, spec.Duration = selecting(t), new(c.Deadline.String())
	return &mesh.PodChaos{TypeMeta: meshType(mesh.KindPodChaos), ObjectMeta: meshMeta(c, t), Spec: spec}
}

func partitionObject(c Config, t Target, peers []Target) chaosObject {
	ids := []string{t.recordID()}
	for _, peer := range peers {
		ids = append(ids, peer.recordID())
	}
	return chaosObject{&mesh.NetworkChaos{
		TypeMeta: meshType(mesh.KindNetworkChaos), ObjectMeta: meshMeta(c, t),
		Spec: mesh.NetworkChaosSpec{
			Action: mesh.PartitionAction, Direction: mesh.Both, Duration: new(c.Deadline.String()),
			PodSelector: selecting(t), Target: new(selecting(peers...)),
		},
	}, ids}
}

// selecting names pods one by one. Chaos Mesh has no way to name a UID.
func selecting(targets ...Target) mesh.PodSelector {
	pods := map[string][]string{}
	for _, t := range targets {
		pods[t.Namespace] = append(pods[t.Namespace], t.Pod)
	}
	return mesh.PodSelector{Mode: mesh.AllMode, Selector: mesh.PodSelectorSpec{Pods: pods}}
}

func (t Target) recordID() string { return t.Namespace + "/" + t.Pod }

func meshType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: mesh.SchemeGroupVersion.String(), Kind: kind}
}

// meshMeta chooses the name beforehand, so that an object can be removed even if the answer to its
// creation was lost. It lives in the target's namespace and goes with it.
func meshMeta(c Config, t Target) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: "assay-" + strings.ToLower(rand.Text()[:10]), Namespace: t.Namespace, Labels: c.Labels}
}

// CheckMesh returns nil if Chaos Mesh would take this run's objects. It makes only dry runs.
func CheckMesh(ctx context.Context, c client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, meshPatience)
	defer cancel()
	config, nobody := Config{Deadline: time.Second}, Target{Namespace: metav1.NamespaceDefault, Pod: "assay-preflight", Container: "none"}
	for _, o := range []chaosObject{containerKillObject(config, nobody), partitionObject(config, nobody, []Target{nobody})} {
		if err := admitted(ctx, c, o); err != nil {
			return fmt.Errorf("%w; install or mend Chaos Mesh, or leave out --faults", err)
		}
	}
	return nil
}

func admitted(ctx context.Context, c client.Client, o chaosObject) error {
	sent, err := toUnstructured(o.InnerObject)
	if err != nil {
		return err
	}
	kind := sent.GetKind()
	switch err := c.Create(ctx, sent, client.DryRunAll); {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster has no kind %s", kind)
	case err != nil:
		return fmt.Errorf("a dry run of a %s was refused: %w", kind, err)
	}
	// The definitions outlive an uninstalled Chaos Mesh. Only its controller, as a webhook, fills this in.
	if namespaces, _, _ := unstructured.NestedStringSlice(sent.Object, "spec", "selector", "namespaces"); len(namespaces) == 0 {
		return fmt.Errorf("the cluster has the kind %s, but no webhook of Chaos Mesh answered for it", kind)
	}
	return nil
}
