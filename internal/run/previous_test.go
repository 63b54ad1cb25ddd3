package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/operator/deploy"
	"github.com/assay/assay/scenarios"
)

func TestUpgradeRunsWithAPreviousReleaseOrByName(t *testing.T) {
	has := func(o Options, err error) bool {
		require.NoError(t, err)
		return slices.ContainsFunc(o.Scenarios, func(s scenarios.Scenario) bool { return s.Name == "upgrade" })
	}
	suite, err := scenarios.Suite(2)
	require.NoError(t, err)
	alone, err := scenarios.Named("upgrade")
	require.NoError(t, err)
	r := NewRequest()
	assert.False(t, has(r.ForNames(nil)))
	assert.False(t, has(r.ForScenarios(suite)))
	assert.True(t, has(r.ForNames([]string{"upgrade"})))
	assert.True(t, has(r.ForScenarios([]scenarios.Scenario{alone})))

	r.PreviousImage.Given = true
	_, err = r.ForNames(nil)
	require.ErrorContains(t, err, "--previous-image is empty")
	r.PreviousImage.Value = "last.tar"
	assert.True(t, has(r.ForNames(nil)))
	assert.True(t, has(r.ForScenarios(suite)))
}

func TestTheCandidateIsNoPreviousRelease(t *testing.T) {
	r := &runner{pins: map[string]image.Pin{evidence.RoleOperator: {Manifest: "a", Config: "c"}, evidence.RolePrevious: {Manifest: "b", Config: "c"}}}
	require.ErrorAs(t, r.matchPrevious(), new(InputError))
	r.pins[evidence.RolePrevious] = image.Pin{Manifest: "b", Config: "d"}
	require.NoError(t, r.matchPrevious())
}

func TestOtherCRDsAreRefusedOnAnAttachedCluster(t *testing.T) {
	for changed, crds := range map[bool]string{
		false: string(deploy.CRDs()), true: strings.Replace(string(deploy.CRDs()), "served: true", "served: true\n    deprecated: true", 1),
	} {
		dir, request := t.TempDir(), NewRequest()
		request.Profile = filepath.Join(dir, "profile.yaml")
		require.NoError(t, os.WriteFile(filepath.Join(dir, "old.yaml"), append([]byte(crds), deploy.Install()...), 0o644))
		require.NoError(t, os.WriteFile(request.Profile, []byte("extends: builtin:operator\nprevious: {images: {operator: a.tar}, manifests: [old.yaml]}"), 0o644))
		o, err := request.ForNames(nil)
		require.NoError(t, err)
		o.Cluster = Attach
		if err := preflight.Refusal((&runner{Options: o}).takeCluster(t.Context())); changed {
			assert.ErrorContains(t, err, "never changes a CRD")
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestWhatAnUpgradeLeavesOpen(t *testing.T) {
	given := evidence.Run{Images: []evidence.Image{{Role: evidence.RolePrevious}}}
	upgrade := evidence.Scenario{Scenario: "upgrade", Verdict: evidence.Pass}
	assert.Contains(t, upgradeNotTested(evidence.Run{}, nil)[0], "no upgrade was tested")
	assert.Contains(t, upgradeNotTested(given, nil)[0], "no upgrade was tested")
	assert.Contains(t, upgradeNotTested(given, []evidence.Scenario{upgrade})[0], "only the image changed")
	upgrade.Inputs.Before = []evidence.Input{{Name: "previous/01.yaml"}}
	assert.Empty(t, upgradeNotTested(given, []evidence.Scenario{upgrade}))
}
