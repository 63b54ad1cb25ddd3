package attach

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
