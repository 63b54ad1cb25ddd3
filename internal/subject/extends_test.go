package subject

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/operator/deploy"
)

// inFolder makes a working folder with the files.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func fileNames(s *Subject) (names []string) {
	for _, file := range s.Files {
		names = append(names, file.Name)
	}
	return names
}

func TestAProfileChangesOnlyWhatItGives(t *testing.T) {
	inFolder(t, map[string]string{
		"middle.yaml": "extends: builtin:operator\nname: middle\nsizes: [3, 5, 7, 5]\ndatabase: {metrics: null}",
		"child.yaml": `
extends: middle.yaml
sizes: [3, 4, 3]
install: {env: {EXTRA: "1", OPERATOR_IMAGE: ~}}
operations:
  renew: null
  scale: &slow {timeout: 9m}
  create: {<<: *slow, done: &done self != null}
  bind: {done: *done}
`,
	})
	builtin, err := Load("")
	require.NoError(t, err)
	require.Equal(t, []string{"profile.yaml", "manifests/01.yaml"}, fileNames(builtin))
	want := builtin.Profile
	want.Extends, want.Name, want.Sizes, want.Database.Metrics = "middle.yaml", "middle", []int{3, 4, 3}, nil
	want.Install.Env = map[string]Template{"WATCH_NAMESPACE": "{{ .Namespace }}", "CLUSTER_DOMAIN": "{{ .ClusterDomain }}", "EXTRA": "1"}
	scale, create, bind := want.Operations["scale"], want.Operations["create"], want.Operations["bind"]
	scale.Timeout, create.Timeout, create.Done, bind.Done = "9m", "9m", "self != null", "self != null"
	want.Operations["scale"], want.Operations["create"], want.Operations["bind"] = scale, create, bind
	delete(want.Operations, "renew")

	s, err := Load("child.yaml")
	require.NoError(t, err)
	require.Equal(t, want, s.Profile)
	require.Equal(t, []string{"profile.yaml", "extends/01.yaml", "extends/02.yaml", "manifests/01.yaml"}, fileNames(s))
	require.Equal(t, fixtures.BuiltinProfile, s.Files[2].Data)

	require.NoError(t, os.WriteFile("middle.yaml", []byte("changed"), 0o600))
	now, err := s.Files[1].Current()
	require.NoError(t, err)
	require.Equal(t, "changed", string(now))
}

func TestPathsAreRelativeToTheFileThatGivesThem(t *testing.T) {
	base := strings.NewReplacer("[builtin:operator]", "[install.yaml]", "operator: builtin:operator", "operator: op.tar", "builtin:mongod", "mongo").
		Replace(string(fixtures.BuiltinProfile))
	inFolder(t, map[string]string{
		"base/p.yaml": base, "base/install.yaml": string(deploy.Install()), "base/op.tar": "", "base/tools.tar": "",
		"child/p.yaml": "extends: ../base/p.yaml\nimages: {tools: tools.tar}", "child/tools.tar": "", "child/op.tar": "", "child/mongo": "",
		"own/p.yaml": "extends: ../base/p.yaml\ninstall: {manifests: [install.yaml]}",
	})
	s, err := Load("child/p.yaml")
	require.NoError(t, err)
	for role, want := range map[string]string{"operator": "base/op.tar", "tools": "child/tools.tar", "database": "mongo"} {
		require.Equal(t, want, s.Locate(role, s.Images[role]))
	}
	_, err = Load("own/p.yaml")
	require.ErrorContains(t, err, "install.manifests (own/p.yaml, line 2): install.yaml: stat own/install.yaml")
}

func TestABadChainNamesTheFileAndLine(t *testing.T) {
	const child, builtin = "# a variant\nextends: b.yaml\n", "extends: builtin:operator\n"
	for want, files := range map[string][2]string{
		"b.yaml: line 1: extends: the profiles form a cycle: a.yaml extends b.yaml extends a.yaml": {child, "extends: ./a.yaml"},
		"a.yaml: line 1: extends: open gone.yaml: no such file":                                    {"extends: gone.yaml"},
		"a.yaml: line 1: extends: name one file":                                                   {"extends: [b.yaml]"},
		`a.yaml: line 1: extends: there is no "builtin:oprator"`:                                   {"extends: builtin:oprator"},
		`b.yaml: line 2: unknown key "namme"; did you mean "name"?`:                                {child + "name: a", builtin + "namme: b"},
		`a.yaml: line 3: unknown key "namme"`:                                                      {child + "namme: a", builtin},
		"b.yaml: line 2: a value of type str `x` does not fit":                                     {child + "nodes: 3", builtin + "nodes: x"},
		"b.yaml: the file is empty":                                                                {child},
		`b.yaml: apiVersion is "v1" and kind is "Secret"`:                                          {child + "kind: Subject", "{apiVersion: v1, kind: Secret}"},
		`a.yaml: line 3: there is no "renw" to remove; did you mean "renew"?`:                      {child + "operations: {renw: null}", builtin},
		`a.yaml: line 3: "operations" has no value; give it one, or write null`:                    {child + "operations:\n  # renew: null", builtin},
		"a.yaml: operations.scale.timeout (b.yaml, line 4): write a positive":                      {child + "operations: {scale: {done: 'true'}}", builtin + "operations:\n  scale:\n    timeout: 5"},
		"a.yaml: database.host (a.yaml, line 3): is required":                                      {child + "database: {host: null}", builtin},
	} {
		inFolder(t, map[string]string{"a.yaml": files[0], "b.yaml": files[1]})
		_, err := Load("a.yaml")
		require.ErrorContains(t, err, want)
	}
}

func TestAChainHasALimit(t *testing.T) {
	files := map[string]string{"1.yaml": string(fixtures.BuiltinProfile)}
	for i := 2; i <= maxChain+1; i++ {
		files[fmt.Sprintf("%d.yaml", i)] = fmt.Sprintf("extends: %d.yaml", i-1)
	}
	inFolder(t, files)
	_, err := Load("8.yaml")
	require.NoError(t, err)
	_, err = Load("9.yaml")
	require.ErrorContains(t, err, "the chain is longer than the limit of 8 files: 9.yaml extends 8.yaml")
}
