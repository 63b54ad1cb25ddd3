package subject

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachKindThatAVersionLacksIsNamed(t *testing.T) {
	inFolder(t, map[string]string{
		"old.yaml": "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}",
		"profile.yaml": `
extends: builtin:operator
kubernetes: 1.30
install:
  manifests: [builtin:operator, old.yaml]
  needs: [{apiVersion: policy/v1beta1, kind: PodDisruptionBudget}]
operations:
  tidy: {apply: "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}", done: "true"}
`,
	})
	s, err := Load("profile.yaml")
	require.NoError(t, err)
	assert.Equal(t, "1.30", s.Kubernetes)
	assert.Regexp(t, `(?s)1.30 does not serve PodDisruptionBudget.*--kubernetes 1.24 does.*PodSecurityPolicy.*CronJob`, s.Unserved(s.Kubernetes).Error())
	assert.NoError(t, s.Unserved("1.24"))
}

func TestFaultsInTheLabsSettings(t *testing.T) {
	for text, want := range map[string]string{
		"kubernetes: 1.3":                                   `the lab has no Kubernetes "1.3"`,
		"longestPause: 5":                                   "longestPause",
		"install: {needs: [{kind: Pod}]}":                   "give an apiVersion and a kind",
		"realContainers: {mongod: database}":                "needs standIns: true",
		"standIns: true\nrealContainers: {mongod: databse}": `"databse" is not the role of an image`,
	} {
		inFolder(t, map[string]string{"profile.yaml": "extends: builtin:operator\n" + text})
		_, err := Load("profile.yaml")
		assert.ErrorContains(t, err, want, text)
	}
}

func TestTheImageOfARealContainerIsFetched(t *testing.T) {
	inFolder(t, map[string]string{"profile.yaml": "extends: builtin:operator\nstandIns: true\nrealContainers: {mongod: database}"})
	s, err := Load("profile.yaml")
	require.NoError(t, err)
	assert.Contains(t, s.Sources(), RoleDatabase)
	assert.Error(t, s.NoData())
}

func TestOldWebhooksKeepTheirDefaults(t *testing.T) {
	objects, err := ParseInstall([]byte("{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: b}]}"))
	require.NoError(t, err)
	text, err := objects[0].MarshalJSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "a"}, "webhooks": [{
		"name": "b", "clientConfig": {}, "admissionReviewVersions": ["v1beta1"], "failurePolicy": "Ignore", "matchPolicy": "Exact", "sideEffects": "NoneOnDryRun", "timeoutSeconds": 30}]}`, string(text))
}
