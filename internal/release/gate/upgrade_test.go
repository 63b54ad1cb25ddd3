package gate

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

// from seals a run of suite 2 with a previous image, if one is given.
func from(t *testing.T, previous evidence.Image, run et.Run) string {
	run.Edit = func(r *evidence.Run) {
		if r.Suite, previous.Role = 2, evidence.RolePrevious; previous.Manifest != "" {
			r.Images = append(r.Images, previous)
		}
	}
	return et.Seal(t, run)
}

func TestUpgrades(t *testing.T) {
	none, last := evidence.Image{}, evidence.Image{Manifest: et.Digest("7"), Config: et.Digest("8")}
	upgrade, scaling := et.Run{Scenarios: []string{catalog.Upgrade}}, et.Run{}
	upgraded, scaled := from(t, last, upgrade), from(t, none, scaling)
	named, pinned := "scenarios: [upgrade]\n", onlyScaling+"pins: {previousImage: "+last.Manifest+"}\n"
	const untested, missing = "no upgrade was tested", "the required scenario upgrade is missing"
	for name, tc := range map[string]struct {
		policy string
		runs   []string
		note   string
		want   []string
	}{
		"not asked for":        {onlyScaling, []string{scaled}, untested, nil},
		"named, and missing":   {named, []string{scaled}, untested, []string{missing}},
		"pinned, and missing":  {pinned, []string{scaled}, untested, []string{missing}},
		"pinned, in suite 1":   {pinned + "suite: 1", []string{scaled}, "the scenario upgrade", []string{missing}},
		"in a run of its own":  {pinned, []string{scaled, upgraded}, "from " + last.Manifest + ", but only of the image", nil},
		"from another release": {named + "pins: {previousImage: " + et.Digest("9") + "}", []string{upgraded}, "", []string{"the previous image is " + last.Manifest}},
		"from nothing":         {named, []string{from(t, none, upgrade)}, untested, []string{"names no previous image"}},
		"from itself":          {named, []string{from(t, evidence.Image{Manifest: et.Image}, upgrade)}, untested, []string{"the candidate itself"}},
		"from a copy":          {named, []string{from(t, evidence.Image{Manifest: last.Manifest, Config: et.Digest("c")}, upgrade)}, untested, []string{"the candidate itself"}},
		"inconclusive": {named, []string{from(t, last, et.Run{Scenarios: upgrade.Scenarios, EditScenario: et.Judged("upgrade.scales", evidence.Inconclusive)})},
			untested, []string{"not waived"}},
		"the image was only the previous one": {named, []string{from(t, evidence.Image{Manifest: et.Image}, et.Run{Scenarios: upgrade.Scenarios, Image: last.Manifest})},
			"", []string{"used this one only as the previous release"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(t, tc.policy, tc.runs)
			closedFor(t, d, tc.want...)
			assert.Contains(t, d.Text(), tc.note)
		})
	}

	for run, required := range map[string]bool{scaled: false, from(t, last, scaling): true} {
		d, err := Decide(Request{Runs: []string{run}, Image: et.Image})
		require.NoError(t, err)
		assert.Equal(t, required, slices.Contains(d.Reasons, missing+" from the runs with intact evidence"), "without a policy")
	}
}
