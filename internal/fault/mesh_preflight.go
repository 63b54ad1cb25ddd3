package fault

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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
