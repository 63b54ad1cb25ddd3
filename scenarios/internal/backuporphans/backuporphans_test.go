package backuporphans

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/internal/steps/tenant/tenanttest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestEachFlawFailsItsBackupOrphansCheck(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return tenanttest.Play(t, Scenario(), run, flaw, lacks...)
	}
	require.ElementsMatch(t, Scenario().Checks, play("")[evidence.Pass])
	for flaw, checks := range map[string][]string{
		"never purges":                                   {checkPurged.ID},
		"leaves backup resources":                        {checkPurged.ID},
		"always purges":                                  {checkRetainedRestorable.ID},
		"restores nothing":                               {checkRetainedRestorable.ID},
		"never says backup-orphaned":                     {checkRetainedRestorable.ID},
		"never says plan-stopped":                        {checkPlanStopped.ID},
		"the plan takes to a namesake":                   {checkPlanStopped.ID},
		"the plan's last backup takes to a namesake":     {checkPlanStopped.ID},
		"the plan waits for a namesake's slow backup":    {checkPlanStopped.ID},
		"purges by name":                                 {checkNamesakeUntouched.ID},
		"the marker names no cluster":                    {checkPrefixReclaimed.ID},
		"purges nothing with a namespace":                {checkTenantDeleted.ID, checkRestoredPrefix.ID},
		"purges all with a namespace":                    {checkTenantDeleted.ID},
		"a restored database shares its source's prefix": {checkRestoredPrefix.ID},
	} {
		assert.Subset(t, play(flaw)[evidence.Fail], checks, flaw)
	}
	partial := play("", sdk.OpRestore, sdk.OpPlan, sdk.OpCreateFailing)
	assert.ElementsMatch(t, []string{checkPurged.ID, checkNamesakeUntouched.ID, checkTenantDeleted.ID}, partial[evidence.Pass])
	assert.Len(t, partial[evidence.Skipped], 4)
}

func TestABucketOfTheOperatorsOwnLayout(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return tenanttest.Play(t, Scenario(), run, flaw, append(lacks, "our layout")...)
	}
	sound := play("")
	assert.Equal(t, []string{checkPrefixReclaimed.ID}, sound[evidence.Skipped])
	assert.Len(t, sound[evidence.Pass], 6)
	assert.Contains(t, play("", "the declaration")[evidence.Fail], checkRetainedRestorable.ID)
	for flaw, check := range map[string]string{
		"never purges":                 checkPurged.ID,
		"always purges":                checkRetainedRestorable.ID,
		"purges by name":               checkNamesakeUntouched.ID,
		"the plan takes to a namesake": checkPlanStopped.ID,
		"purges all with a namespace":  checkTenantDeleted.ID,
	} {
		assert.Contains(t, play(flaw)[evidence.Fail], check, "no declaration excuses an operator that %s", flaw)
	}
	assert.Empty(t, play("keeps the data elsewhere")[evidence.Pass], "what is not watched cannot be said to be kept")
}

type namespaceOnly struct{ sdk.Fixture }

func (namespaceOnly) Namespace() string { return "ns" }

func TestAnotherOperatorsEmptyBackupIsNoMatterOfLayout(t *testing.T) {
	b := &backedUp{DB: &tenant.DB{Tenant: &tenant.Tenant{T: &sdk.T{Fixture: namespaceOnly{}}}, Foreign: true}}
	assert.True(t, sdk.IsViolation(b.judgeLayout(nil, nil)))
	assert.ErrorIs(t, b.judgeLayout(nil, []string{"elsewhere"}), errors.ErrUnsupported)
}
