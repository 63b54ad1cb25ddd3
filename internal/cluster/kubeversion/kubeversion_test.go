package kubeversion

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAKindThatAVersionLacksIsNamedWithOneThatHasIt(t *testing.T) {
	kind := schema.FromAPIVersionAndKind
	assert.EqualError(t, Lacks("", kind("policy/v1beta1", "PodDisruptionBudget")),
		"the lab's Kubernetes 1.34 does not serve PodDisruptionBudget of policy/v1beta1; --kubernetes 1.24 does")
	assert.ErrorContains(t, Lacks("1.29", kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")), "--kubernetes 1.34 does")
	assert.ErrorContains(t, Lacks("1.24", kind("extensions/v1beta1", "Ingress")), "no version of the lab does")
	assert.NoError(t, Lacks("1.24", kind("policy/v1beta1", "PodDisruptionBudget")))
	assert.NoError(t, Lacks("1.24", kind("example.com/v1", "Thing")))
	assert.Empty(t, Serving(kind("policy/v1beta1", "PodDisruptionBudget"), kind("networking.k8s.io/v1", "ServiceCIDR")))
}

func TestVersionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{"v1.31.4-eks-2d5f260": "1.31", "1.30": "1.30", "v1.29+k3s1": "1.29", "1.3": "1.3", "latest": "", "1.31x": ""} {
		assert.Equal(t, want, Minor(text), text)
	}
	assert.NoError(t, Check("1.30"))
	assert.ErrorContains(t, Check("v1.30.3"), "as 1.30")
	assert.ErrorContains(t, Check("1.3"), "give 1.24, 1.29")
}
