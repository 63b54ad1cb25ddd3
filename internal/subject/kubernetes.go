package subject

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/cluster/kubeversion/served"
)

// Need is a kind that the operator asks Kubernetes for.
type Need struct {
	APIVersion string `yaml:"apiVersion" json:"apiVersion"`
	Kind       string `yaml:"kind" json:"kind"`
}

// Kinds returns those that a run would use: the operator's needs, and those of the manifests and the operations.
func (s *Subject) Kinds() (kinds []schema.GroupVersionKind) {
	for _, need := range s.Install.Needs {
		kinds = append(kinds, schema.FromAPIVersionAndKind(need.APIVersion, need.Kind))
	}
	objects := slices.Clone(s.Manifests)
	for _, name := range s.OperationNames() {
		applied, _ := s.Objects(s.Operations[name].Apply, s.sampleFor(name)) // the profile is valid
		objects = append(objects, applied...)
	}
	for _, o := range objects {
		if !slices.Contains(kinds, o.GroupVersionKind()) {
			kinds = append(kinds, o.GroupVersionKind())
		}
	}
	return kinds
}

// Unserved names each of them that a lab of a version does not serve.
func (s *Subject) Unserved(version string) error {
	var errs []error
	for _, kind := range s.Kinds() {
		errs = append(errs, served.Lacks(version, kind))
	}
	return errors.Join(errs...)
}

func (v *validator) needs() {
	for i, need := range v.Install.Needs {
		if _, err := schema.ParseGroupVersion(need.APIVersion); err != nil || need.APIVersion == "" || need.Kind == "" {
			v.note(fmt.Sprintf("install.needs[%d]", i), errors.New("give an apiVersion and a kind"))
		}
	}
}
