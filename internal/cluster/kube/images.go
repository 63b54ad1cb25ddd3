package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PullSecretName is that of the run's copy of the user's pull secret, in each of its namespaces.
const PullSecretName = "assay-pull"

// imageListLag covers a kubelet, which lists its images every 30 s and reports them up to 10 s later.
const imageListLag = time.Minute

// PullSecretIn returns the copy for a namespace.
func PullSecretIn(namespace string, dockerConfig []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: PullSecretName, Labels: map[string]string{LabelRole: RoleInstall}},
		Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: dockerConfig},
	}
}

// PullByDefault gives a pull secret to the pods of its namespace that name neither one nor a service account.
func PullByDefault(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: "default"}}
	return c.Patch(ctx, account, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"imagePullSecrets":[{"name":%q}]}`, secret.Name)))
}

// NamesOfImage returns all names that a node has for the image that it reported as imageID, once they include one
// with the digest of asked. containerd reports only the first of the names that share a configuration, such as that
// of an index which holds the manifest. The result is nil if the node does not say that the two are one image.
func NamesOfImage(ctx context.Context, c client.WithWatch, node, imageID, asked string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, imageListLag)
	defer cancel()
	_ = Until(ctx, c, &corev1.NodeList{}, func(nodes map[string]*corev1.Node) bool {
		names = namesOfImage(nodes[node], imageID, asked)
		return names != nil || nodes[node] == nil
	}, Named("", node)...) // without the names, the caller knows too little and says so
	return names
}

func namesOfImage(node *corev1.Node, references ...string) []string {
	if node == nil {
		return nil
	}
	for _, image := range node.Status.Images {
		if !slices.ContainsFunc(references, func(reference string) bool {
			_, hex, found := strings.Cut(reference, "sha256:")
			return !found || !slices.ContainsFunc(image.Names, func(name string) bool { return strings.HasSuffix(name, "@sha256:"+hex) })
		}) {
			return image.Names
		}
	}
	return nil
}
