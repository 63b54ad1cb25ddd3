package subject

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestAProfileMayNameOperationsOfItsOwn(t *testing.T) {
	load := func(name, rest string) (*Subject, error) {
		path := filepath.Join(t.TempDir(), "profile.yaml")
		require.NoError(t, os.WriteFile(path, []byte(`
extends: builtin:operator
operations:
  `+name+`:
    apply: |
      {apiVersion: v1, kind: Secret, metadata: {name: "{{ .Params.who }}"}, stringData: {password: written-out, for: "{{ with .Params }}{{ .why }}{{ end }}"}}
    done: self != null
`+rest), 0o600))
		return Load(path)
	}
	for _, name := range []string{"restart", "rebind", "rescale", "step-down"} {
		s, err := load(name, "")
		require.NoError(t, err, name)
		require.Empty(t, s.Warnings(), name)
		o, err := s.Operation(name)
		require.NoError(t, err)
		objects, err := s.Objects(o.Apply, Values{Params: map[string]string{"who": "alice", "why": "test"}})
		require.NoError(t, err)
		require.Equal(t, "alice", objects[0].GetName())
		require.True(t, slices.ContainsFunc(s.Secrets, func(s *corev1.Secret) bool { return string(s.Data["password"]) == "written-out" }), "it must be redacted")
	}
	for name, meant := range map[string]string{"scael": "scale", "backups": "backup", "rotateCA": "rotate-ca", "Plan_Stoped": "plan-stopped"} {
		_, err := load(name, "")
		require.ErrorContains(t, err, `did you mean "`+meant+`"`)
	}
	_, err := load("backups", "workloads: [{name: w, steps: [{operation: backups, params: {who: a, why: b}}]}]")
	require.NoError(t, err, "a workload shows that the name is meant")
	_, err = load("restart", "    patch: '{{ .NoSuchValue }}'")
	require.ErrorContains(t, err, "operations.restart.patch")
}
