package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/subject"
)

// operator is the subject, with the custom kinds that it serves.
type operator struct {
	*subject.Subject
	crds []*apiextensionsv1.CustomResourceDefinition
	// kinds are the custom ones in the database's API group, and resources their plurals. Both are
	// empty when the database is of a kind that comes with Kubernetes.
	group     string
	kinds     []schema.GroupVersionKind
	resources []string
}

func describeOperator(conn *kube.Conn, s *subject.Subject) (*operator, error) {
	op := &operator{Subject: s}
	database, err := op.database("namespace", nil)
	if err != nil {
		return nil, err
	}
	kind := database.GroupVersionKind()
	op.group = kind.Group
	for _, o := range s.Manifests {
		if o.GroupVersionKind() != crdKind {
			continue
		}
		crd, err := toCRD(o)
		if err != nil {
			return nil, err
		}
		op.crds = append(op.crds, crd)
		if crd.Spec.Group == op.group {
			op.kinds, op.resources = append(op.kinds, kindOf(crd)), append(op.resources, crd.Spec.Names.Plural)
		}
	}
	defined := slices.ContainsFunc(op.kinds, func(k schema.GroupVersionKind) bool { return k.Kind == kind.Kind })
	if builtin := !strings.Contains(op.group, ".") || strings.HasSuffix(op.group, ".k8s.io"); defined || builtin {
		return op, nil
	}
	mapping, err := conn.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, fmt.Errorf("the manifests do not define %s, so the cluster must: %w", kind.GroupKind(), err)
	}
	op.kinds, op.resources = append(op.kinds, kind), append(op.resources, mapping.Resource.Resource)
	return op, nil
}

// database renders the profile's resource.
func (op *operator) database(namespace string, images map[string]string) (*unstructured.Unstructured, error) {
	values := subject.Values{Namespace: namespace, Companion: namespace, Images: maps.Clone(op.Images), Name: "decoy", Members: 3, Serial: 1}
	maps.Copy(values.Images, images)
	objects, err := op.Objects(op.Database.Resource, values)
	if err != nil {
		return nil, fmt.Errorf("database.resource: %w", err)
	}
	if len(objects) == 0 {
		return nil, errors.New("database.resource gave no object")
	}
	objects[0].SetNamespace(namespace)
	return objects[0], nil
}

// knownNamespace is that of the run's databases where the profile fixes it. Any other has a name that
// nobody could know beforehand.
func (op *operator) knownNamespace() string {
	if op.Install.ShareNamespace {
		return op.Install.Namespace
	}
	return ""
}

// allKinds adds the kinds that the manifests define in other groups.
func (op *operator) allKinds() []schema.GroupVersionKind {
	kinds := slices.Clone(op.kinds)
	for _, crd := range op.crds {
		if crd.Spec.Group != op.group {
			kinds = append(kinds, kindOf(crd))
		}
	}
	return kinds
}

func describe(o client.Object) string {
	return o.GetObjectKind().GroupVersionKind().Kind + " " + strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
}

// causes joins the first of what may be many. It returns nil when there are none.
func causes(items []string) error {
	const most = 6
	if len(items) == 0 {
		return nil
	}
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return errors.New(strings.Join(items, "; "))
}

const deploymentKey = "deployment.json"

var _ cluster.Keeper = (*Cluster)(nil)

func savedOperator(run, namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: homeOf(run), Name: "operator." + namespace}}
}

// KeepOperator saves an operator's Deployment in the run's own namespace.
func (c *Cluster) KeepOperator(ctx context.Context, d *appsv1.Deployment) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	saved := savedOperator(c.RunID, d.Namespace)
	saved.Labels, saved.Data = c.labels(), map[string]string{deploymentKey: string(text)}
	if err = c.conn.Create(ctx, saved); apierrors.IsAlreadyExists(err) {
		err = c.conn.Patch(ctx, saved, client.Merge)
	}
	return err
}

// restartOperator runs the operator of a namespace as it was saved. A run may die while its operator is stopped,
// or is behind a stale view, and nothing else may take the operator's finalizers off.
func (s *sweeper) restartOperator(ctx context.Context, namespace object) error {
	saved := savedOperator(namespace.Labels[kube.LabelRun], namespace.Name)
	if err := s.conn.Get(ctx, client.ObjectKeyFromObject(saved), saved); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	var want appsv1.Deployment
	if err := json.Unmarshal([]byte(saved.Data[deploymentKey]), &want); err != nil {
		return fmt.Errorf("reading the ConfigMap %s/%s: %w", saved.Namespace, saved.Name, err)
	}
	want.Namespace, want.Spec.Strategy = namespace.Name, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	return await(ctx, "the operator in "+namespace.Name+" to be started again", unbounded, func(ctx context.Context) error {
		var now appsv1.Deployment
		switch err := s.conn.Get(ctx, client.ObjectKeyFromObject(&want), &now); {
		case apierrors.IsNotFound(err):
			return s.conn.Create(ctx, want.DeepCopy())
		case err != nil:
			return err
		case now.DeletionTimestamp != nil:
			return fmt.Errorf("its Deployment %s is still being deleted", now.Name)
		}
		now.Spec = *want.Spec.DeepCopy()
		return s.conn.Update(ctx, &now)
	})
}
