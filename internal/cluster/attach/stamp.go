package attach

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

const (
	// annotationMade holds an object's own UID, which a copy of it cannot have. Until the apiserver
	// has chosen that, it holds the name.
	annotationMade = "assay.internal/made"
	namePrefix     = "name:"
	// annotationKinds, on a namespace, lists the subject's custom kinds.
	annotationKinds = "assay.internal/kinds"
)

// made says whether a run made this very object.
func made(o metav1.Object) bool {
	stamp := o.GetAnnotations()[annotationMade]
	return o.GetLabels()[kube.LabelRun] != "" && stamp != "" && (stamp == string(o.GetUID()) || stamp == namePrefix+o.GetName())
}

// stamping marks each cluster-wide object of the run, so that it is known even if the harness is
// killed, and puts each namespace under the admission policy before anything can run in it.
type stamping struct {
	client.WithWatch
	cluster *Cluster
}

func (s stamping) Create(ctx context.Context, o client.Object, opts ...client.CreateOption) error {
	kind, err := s.GroupVersionKindFor(o)
	if err != nil {
		return err
	}
	namespaced, err := s.IsObjectNamespaced(o)
	if err != nil {
		return err
	}
	dry := len((&client.CreateOptions{}).ApplyOptions(opts).DryRun) > 0
	if namespaced || dry || o.GetLabels()[kube.LabelRun] != s.cluster.RunID {
		return s.WithWatch.Create(ctx, o, opts...)
	}
	marks := labels.Set{annotationMade: namePrefix + o.GetName()}
	if kind == namespaceKind {
		marks[annotationKinds] = formatKinds(s.cluster.operator.allKinds())
	}
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), marks))
	if err := s.WithWatch.Create(ctx, o, opts...); err != nil {
		return err
	}
	stamped := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: o.GetName()}}
	stamped.SetGroupVersionKind(kind)
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%[1]q}}}`, o.GetUID(), annotationMade)
	if err := s.Patch(ctx, stamped, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("marking it as the run's: %w", err)
	}
	o.SetAnnotations(stamped.Annotations)
	o.SetResourceVersion(stamped.ResourceVersion)
	if kind == namespaceKind && o.GetName() != homeOf(s.cluster.RunID) {
		return s.cluster.policy.confine(ctx, o.GetName())
	}
	return nil
}

func formatKinds(kinds []schema.GroupVersionKind) string {
	var words []string
	for _, k := range kinds {
		words = append(words, k.Kind+"."+k.Version+"."+k.Group)
	}
	return strings.Join(words, " ")
}

func kindsIn(namespace metav1.Object) (kinds []schema.GroupVersionKind) {
	for word := range strings.FieldsSeq(namespace.GetAnnotations()[annotationKinds]) {
		if kind, _ := schema.ParseKindArg(word); kind != nil {
			kinds = append(kinds, *kind)
		}
	}
	return kinds
}
