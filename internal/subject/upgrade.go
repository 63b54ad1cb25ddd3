package subject

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// upgrade rewrites the beta kinds of older manifests, which Kubernetes no longer serves, as v1.
func upgrade(o *unstructured.Unstructured) error {
	kind := o.GroupVersionKind()
	switch {
	case kind == crdv1beta1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		if err := upgradeCRD(o); err != nil {
			return fmt.Errorf("the v1beta1 CustomResourceDefinition %s: %w", o.GetName(), err)
		}
	case kind.Version != "v1beta1" || !slices.Contains([]string{"rbac.authorization.k8s.io", "scheduling.k8s.io"}, kind.Group) && kind.Kind != "PodDisruptionBudget":
		return nil
	}
	kind.Version = "v1"
	o.SetGroupVersionKind(kind)
	return nil
}

func upgradeCRD(o *unstructured.Unstructured) error {
	var beta crdv1beta1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &beta); err != nil {
		return err
	}
	crdv1beta1.SetDefaults_CustomResourceDefinition(&beta)
	var neutral apiextensions.CustomResourceDefinitionSpec
	if err := crdv1beta1.Convert_v1beta1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec(&beta.Spec, &neutral, nil); err != nil {
		return err
	}
	var spec crdv1.CustomResourceDefinitionSpec
	if err := crdv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec(&neutral, &spec, nil); err != nil {
		return err
	}
	// Such a definition kept every field, and its schema need not be one that v1 accepts.
	if spec.PreserveUnknownFields {
		spec.PreserveUnknownFields = false
		for i := range spec.Versions {
			spec.Versions[i].Schema = &crdv1.CustomResourceValidation{OpenAPIV3Schema: &crdv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}}
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	o.Object["spec"] = content
	delete(o.Object, "status")
	return err
}
