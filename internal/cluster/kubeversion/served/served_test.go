package served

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
	assert.Empty(t, Newest(kind("policy/v1beta1", "PodDisruptionBudget"), kind("networking.k8s.io/v1", "ServiceCIDR")))
}
