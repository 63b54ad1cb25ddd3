package defects

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// patchedCopy applies d to a copy of the operator's source, and returns the copy's root.
func patchedCopy(t *testing.T, d Defect) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, "operator"), os.DirFS("../../../operator")))
	apply := exec.CommandContext(t.Context(), "git", "apply", "--verbose")
	apply.Dir, apply.Stdin = root, bytes.NewReader(d.Patch)
	// Inside another repository, git would pass over the paths in silence.
	apply.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(root), "LC_ALL=C")
	out, err := apply.CombinedOutput()
	require.NoError(t, err, "%s.patch no longer applies:\n%s", d.Name, out)
	require.Contains(t, string(out), "Applied patch operator/")
	return root
}

func TestEveryPatchApplies(t *testing.T) {
	all, err := All("../../..")
	require.NoError(t, err)
	require.NotEmpty(t, all)
	for _, d := range all {
		t.Run(d.Name, func(t *testing.T) { patchedCopy(t, d) })
	}
}

func TestScaleOrderFailsExactlyTheNeededCases(t *testing.T) {
	d, err := Find("../../..", "tls-scale-order")
	require.NoError(t, err)
	const file = "operator/internal/plan/plan.go"
	root := patchedCopy(t, d)
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {file: filepath.Join(root, file)}})
	require.NoError(t, err)
	overlayFile := filepath.Join(root, "overlay.json")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))

	test := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off", "-overlay", overlayFile, "-run", "^TestOrder$", "./"+filepath.Dir(file))
	test.Dir = "../../.."
	out, err := test.CombinedOutput()
	require.Error(t, err, "%s", out)
	cases := map[string][]string{}
	for _, m := range regexp.MustCompile(`--- (PASS|FAIL): TestOrder/(\S+)`).FindAllStringSubmatch(string(out), -1) {
		cases[m[1]] = append(cases[m[1]], m[2])
	}
	require.Equal(t, []string{"pod_4_needed", "pod_5_needed", "pod_6_needed"}, cases["FAIL"], "%s", out)
	require.Len(t, cases["PASS"], 7)
}

func TestHeaders(t *testing.T) {
	d, err := parse("x", []byte("Defect: It breaks.\nScenario: cluster\nCheck: a.b\nScenario: replay\nCheck: c.d\n\ndiff"))
	require.NoError(t, err)
	require.Len(t, d, 2)
	require.Equal(t, []string{"It breaks.", "cluster", "a.b", "replay", "c.d"}, []string{d[0].Summary, d[0].Scenario, d[0].Check, d[1].Scenario, d[1].Check})

	_, err = parse("x", []byte("Defect: It breaks.\nCheck: a.b\n"))
	require.ErrorContains(t, err, `x.patch, line 2: want "Scenario: "`)
	_, err = parse("x", []byte("Defect: It breaks.\nScenario: cluster\nCheck: \n"))
	require.ErrorContains(t, err, "line 3")
	_, err = Find("../../..", "nope")
	require.ErrorContains(t, err, "stale-delete")
}
