package subject

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const operatorManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: percona-server-mongodb-operator}
spec:
  template:
    spec:
      initContainers: [{name: copy, image: %[1]s}]
      containers:
        - {name: percona-server-mongodb-operator, image: %[1]s, args: [--init=%[1]s], env: [{name: OWN, value: %[1]s}]}
        - {name: proxy, image: %[2]s, args: [proxy]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: images}, data: {own: %[1]s}}
`

// shipped loads the profile that we ship for Percona's operator, over manifests of the test's own.
func shipped(t *testing.T) *Subject {
	dir := t.TempDir()
	profile, err := os.ReadFile("../../fixtures/subjects/percona.yaml")
	require.NoError(t, errors.Join(err, os.Mkdir(filepath.Join(dir, "deploy"), 0o700)))
	for name, text := range map[string]string{
		"profile.yaml":         string(profile),
		"deploy/operator.yaml": fmt.Sprintf(operatorManifest, "example/operator", "proxy"),
		"deploy/rbac.yaml":     "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}",
		"deploy/crd.yaml": `{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: as.b.c},
  spec: {group: b.c, version: v2, names: {kind: A, plural: as}, subresources: {status: {}}}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	s, err := Load(filepath.Join(dir, "profile.yaml"))
	require.NoError(t, err)
	return s
}

func TestImagesArePinnedWhereverTheyAreNamed(t *testing.T) {
	s := shipped(t)
	s.StandIns = true
	delete(s.Images, "backup")
	assert.Equal(t, map[string]string{RoleOperator: s.Images[RoleOperator], "install-proxy": "proxy"}, s.Sources())
	want, err := ParseManifests(fmt.Appendf(nil, operatorManifest, "op@1", "proxy@2"))
	require.NoError(t, err)
	assert.Equal(t, want, s.Pinned(map[string]string{RoleOperator: "op@1", "install-proxy": "proxy@2"})[2:])
	assert.NotEqual(t, want, s.Manifests[2:], "the subject's own are shared")
}

func TestBetaKindsAreUpgraded(t *testing.T) {
	s := shipped(t)
	assert.Equal(t, "apiextensions.k8s.io/v1", s.Manifests[0].GetAPIVersion())
	assert.Equal(t, "rbac.authorization.k8s.io/v1", s.Manifests[1].GetAPIVersion())
	versions, _, err := unstructured.NestedSlice(s.Manifests[0].Object, "spec", "versions")
	require.NoError(t, err)
	assert.Equal(t, []any{map[string]any{
		"name": "v2", "served": true, "storage": true, "subresources": map[string]any{"status": map[string]any{}},
		"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
	}}, versions)
}

func TestWhyThereIsNoData(t *testing.T) {
	s := shipped(t)
	require.NoError(t, s.NoData())
	s.StandIns = true
	require.ErrorIs(t, s.NoData(), errors.ErrUnsupported)
	require.ErrorContains(t, s.NoData(), "stand-ins")
	s.StandIns, s.Database = false, Database{Resource: s.Database.Resource}
	require.ErrorContains(t, s.NoData(), "how to reach MongoDB")
	builtin, err := Load("")
	require.NoError(t, err)
	require.NoError(t, builtin.NoData())
}
