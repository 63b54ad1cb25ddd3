//go:build e2e

package draft

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/subject"
)

func installText(t *testing.T) string {
	text, err := os.ReadFile("install.yaml")
	require.NoError(t, err)
	return string(text)
}

func TestAProfileFromAChart(t *testing.T) {
	o := inputs(t)
	crd, rest, _ := strings.Cut(installText(t), "---\n")
	for _, chart := range []string{"new, improved", "old"} {
		write(t, chart+"/Chart.yaml", "{apiVersion: v2, name: larder, version: 1.0.0}")
		write(t, chart+"/values.yaml", "level: "+chart[:3])
		write(t, chart+"/crds/crd.yaml", crd)
		write(t, chart+"/templates/all.yaml", strings.Replace(rest, "--verbose", `"--level={{ .Values.level }}", "--home={{ .Release.Namespace }}", "--on={{ .Capabilities.KubeVersion.Minor }}"`, 1))
		write(t, chart+"/templates/hook.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: tidy, annotations: {helm.sh/hook: pre-delete}}}")
		write(t, chart+"/templates/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: "+chart[:3]+", annotations: {helm.sh/hook: pre-upgrade}}, stringData: {password: hunter22}}")
	}
	write(t, "my, values.yaml", "level: mine")
	o.Manifests, o.Values = []string{"new, improved"}, []string{"my, values.yaml"}
	s, notes := written(t, o)
	require.Equal(t, &subject.Chart{Path: "../new, improved", Values: []string{"../my, values.yaml"}}, s.Install.Chart)
	require.Contains(t, notes, "these hooks are not run: Job tidy")
	require.Contains(t, string(s.Files[1].Data), "--level=mine", "the evidence gets what was rendered")

	write(t, "upgrade.yaml", "extends: "+o.Out+"\nprevious: {chart: {path: old}}")
	newest := s.Files[1]
	s, err := subject.LoadFor("1.29", "upgrade.yaml")
	require.NoError(t, err)
	require.NotEqual(t, newest.Data, s.Files[2].Data)
	require.Equal(t, newest.Source(), s.Files[2].Source(), "the gate joins runs on several versions")
	for _, name := range []string{"new", "old"} {
		require.True(t, slices.ContainsFunc(s.Secrets, func(known *corev1.Secret) bool { return known.Name == name }), "a hook's Secret is redacted")
	}
	for level, release := range map[string]*subject.Subject{"mine": s, "old": s.PreviousRelease()} {
		require.Len(t, release.Manifests, 4)
		subject.Rehome(release.Manifests, "here")
		d, err := release.OperatorDeployment()
		require.NoError(t, err)
		require.Equal(t, []string{"--level=" + level, "--home=here", "--on=29"}, d.Spec.Template.Spec.Containers[0].Args)
	}

	write(t, "my, values.yaml", "level: [")
	changed, err := newest.Current()
	require.NoError(t, err)
	require.NotEqual(t, newest.Source(), changed)
	_, err = New(o)
	require.ErrorContains(t, err, "helm template")
	o.Values = []string{"none.yaml"}
	_, err = New(o)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestAProfileFromAKustomizeFolder(t *testing.T) {
	for version, patches := range map[string]string{"5": "[{path: patch.yaml}]", "4": "[patch.yaml]"} {
		t.Run(version, func(t *testing.T) {
			o := inputs(t)
			write(t, "config/base/all.yaml", installText(t))
			write(t, "config/base/kustomization.yaml", "resources: [all.yaml]")
			write(t, "config/default/patch.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: larder-operator}, spec: {replicas: 2}}")
			write(t, "config/default/kustomization.yaml", "{resources: [../base], namePrefix: my-, patches: "+patches+"}")
			o.Manifests = []string{"config/default"}
			s, _ := written(t, o)
			require.Equal(t, []string{"../config/default"}, s.Install.Kustomize)
			d, err := s.OperatorDeployment()
			require.NoError(t, err)
			require.Equal(t, "my-larder-operator", d.Name)
			require.EqualValues(t, 2, *d.Spec.Replicas)

			o.Manifests = []string{"config"}
			_, err = New(o)
			require.ErrorContains(t, err, "the kustomize folder config/default")

			write(t, "config/base/kustomization.yaml", "resources: [all.yaml, generated-later.yaml]")
			o.Manifests, o.Out = []string{"config/base"}, "plain.yaml"
			s, notes := written(t, o)
			require.Equal(t, []string{"config/base/all.yaml"}, s.Install.Manifests, "as the first release took it")
			require.Contains(t, notes, "generated-later.yaml")
		})
	}
}
