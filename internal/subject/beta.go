package subject

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// upgrade rewrites the beta kinds of older manifests, which Kubernetes no longer serves, as v1.
func upgrade(o *unstructured.Unstructured) (err error) {
	kind := o.GroupVersionKind()
	switch {
	case kind.Version != "v1beta1":
		return nil
	case kind == crdv1beta1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		err = upgradeCRD(o)
	case kind.Group == admissionv1beta1.GroupName && slices.Contains([]string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}, kind.Kind):
		err = upgradeWebhooks(o)
	case !slices.Contains([]string{"rbac.authorization.k8s.io", "scheduling.k8s.io"}, kind.Group) && kind.Kind != "PodDisruptionBudget":
		return nil
	}
	if err != nil {
		return fmt.Errorf("the v1beta1 %s %s: %w", kind.Kind, o.GetName(), err)
	}
	kind.Version = "v1"
	o.SetGroupVersionKind(kind)
	return nil
}

// upgradeWebhooks writes out the defaults of v1beta1, which v1 lacks or has changed.
func upgradeWebhooks(o *unstructured.Unstructured) (err error) {
	// A validating one has the same fields, but for one that it leaves empty.
	var config admissionv1beta1.MutatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &config); err != nil {
		return err
	}
	for i := range config.Webhooks {
		hook := &config.Webhooks[i]
		hook.FailurePolicy, hook.MatchPolicy = cmp.Or(hook.FailurePolicy, new(admissionv1beta1.Ignore)), cmp.Or(hook.MatchPolicy, new(admissionv1beta1.Exact))
		hook.TimeoutSeconds = cmp.Or(hook.TimeoutSeconds, new(int32(30)))
		if hook.SideEffects == nil || *hook.SideEffects != admissionv1beta1.SideEffectClassNone {
			hook.SideEffects = new(admissionv1beta1.SideEffectClassNoneOnDryRun)
		}
		if len(hook.AdmissionReviewVersions) == 0 {
			hook.AdmissionReviewVersions = []string{"v1beta1"}
		}
	}
	o.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&config)
	return err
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
