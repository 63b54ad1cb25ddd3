package defects

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// patchedCopy applies the defects to a copy of the operator's source, and returns the copy's root.
func patchedCopy(t *testing.T, list ...Defect) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, "operator"), os.DirFS("../../../operator")))
	require.NoError(t, Apply(t.Context(), root, list))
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

func TestThePatchesOfAnImageApplyTogether(t *testing.T) {
	all, err := All("../../..")
	require.NoError(t, err)
	for _, image := range Images(all) {
		list, err := Within(all, image)
		require.NoError(t, err)
		if len(list) > 1 {
			t.Run(image, func(t *testing.T) { patchedCopy(t, list...) })
		}
	}
}

func TestSharingAnImage(t *testing.T) {
	a := Defect{Name: "a", Image: "both", Scenario: "s", Check: "one"}
	again := Defect{Name: "a", Image: "both", Scenario: "t", Check: "two"}
	b := Defect{Name: "b", Image: "both", Scenario: "s", Check: "two"}
	c := Defect{Name: "c", Image: "c", Scenario: "s", Check: "one"}
	all := []Defect{a, again, b, c}
	require.NoError(t, checkSharing(all))
	require.Equal(t, []string{"both", "c"}, Images(all))
	for name, want := range map[string][]Defect{"both": {a, b}, "a": {a}, "c": {c}} {
		list, err := Within(all, name)
		require.NoError(t, err)
		require.Equal(t, want, list)
	}
	_, err := Within(all, "nope")
	require.ErrorContains(t, err, "both, c")

	c.Image = "both"
	require.ErrorContains(t, checkSharing([]Defect{a, c}), "a and c share the image both and both name one in s")
	c.Image = "a"
	require.ErrorContains(t, checkSharing([]Defect{a, c}), "the image a has the name of a defect")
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
	require.Equal(t, "x", d[0].Image)

	d, err = parse("x", []byte("Defect: It breaks.\nReport: https://example.com/1\nImage: shared\nScenario: cluster\nCheck: a.b\n"))
	require.NoError(t, err)
	require.Equal(t, []string{"https://example.com/1", "shared"}, []string{d[0].Report, d[0].Image})

	_, err = parse("x", []byte("Defect: It breaks.\nCheck: a.b\n"))
	require.ErrorContains(t, err, `x.patch, line 2: want "Scenario: "`)
	_, err = parse("x", []byte("Defect: It breaks.\nScenario: cluster\nCheck: \n"))
	require.ErrorContains(t, err, "line 3")
	_, err = Find("../../..", "nope")
	require.ErrorContains(t, err, "stale-delete")
}
