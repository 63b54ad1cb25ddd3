package teardown

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/internal/steps/tenant/tenanttest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestEachFlawFailsItsTeardownCheck(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return tenanttest.Play(t, Scenario(), run, flaw, lacks...)
	}
	require.ElementsMatch(t, Scenario().Checks, play("")[evidence.Pass])
	for flaw, check := range map[string]string{
		"no finalizer after create-retrying":  checkRetryingCreate.ID,
		"takes its finalizer to mean created": checkCreateResumes.ID,
		"gives a clean-up up":                 checkCleanupRetried.ID,
		"gives a clean-up up at a restart":    checkCleanupRetried.ID,
		"never retries a clean-up":            checkCleanupRetried.ID,
		"does not say why":                    checkCleanupRetried.ID,
		"misses a delete while down":          checkOperatorDown.ID,
		"strips all finalizers":               checkForeignFinalizer.ID,
		"overwrites finalizers":               checkForeignFinalizer.ID,
		"needs its Secrets":                   checkNamespaceGoes.ID,
		"purges nothing with a namespace":     checkNamespaceGoes.ID,
	} {
		// What is left of a case may be what the namespace trips over.
		assert.Equal(t, []string{check}, slices.DeleteFunc(play(flaw)[evidence.Fail], func(id string) bool { return id == checkNamespaceGoes.ID && id != check }), flaw)
	}
	// The other cases that begin with a failing creation leak too, and are still judged.
	leaky := play("no finalizer after create-failing")
	assert.Equal(t, []string{checkFailedCreate.ID, checkOperatorDown.ID, checkCleanupRetried.ID, checkForeignFinalizer.ID}, leaky[evidence.Fail])
	assert.Contains(t, leaky[evidence.Pass], checkRetryingCreate.ID)
	assert.ElementsMatch(t, Scenario().Checks, play("makes nothing")[evidence.Inconclusive])
	assert.Equal(t, []string{checkCleanupRetried.ID}, play("keeps the old key")[evidence.Inconclusive], "the fault did not take effect")

	partial := play("", sdk.OpObstruct, sdk.OpDeleteFailing)
	assert.ElementsMatch(t, []string{checkRetryingCreate.ID, checkCreateResumes.ID, checkCleanupRetried.ID}, partial[evidence.Skipped])
	assert.Len(t, partial[evidence.Pass], 4)
}

func TestTeardownWithoutABucket(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return tenanttest.Play(t, Scenario(), run, flaw, lacks...)
	}
	for _, lack := range []string{"DeleteBackups", sdk.OpStore, "real pods"} {
		sound := play("", lack)
		assert.Equal(t, []string{checkCleanupRetried.ID}, sound[evidence.Skipped], lack)
		assert.Len(t, sound[evidence.Pass], 6, lack)
	}
	for flaw, check := range map[string]string{
		"no finalizer after create-failing":   checkFailedCreate.ID,
		"no finalizer after create-retrying":  checkRetryingCreate.ID,
		"skips a clean-up that it shares":     checkForeignFinalizer.ID,
		"takes its finalizer to mean created": checkCreateResumes.ID,
		"misses a delete while down":          checkOperatorDown.ID,
		"strips all finalizers":               checkForeignFinalizer.ID,
		"overwrites finalizers":               checkForeignFinalizer.ID,
		"needs its Secrets":                   checkNamespaceGoes.ID,
	} {
		assert.Equal(t, []string{check}, slices.DeleteFunc(play(flaw, sdk.OpStore)[evidence.Fail], func(id string) bool { return id == checkNamespaceGoes.ID && id != check }), flaw)
	}
	assert.Equal(t, []string{checkOperatorDown.ID, checkForeignFinalizer.ID}, play("no finalizer after create", sdk.OpStore)[evidence.Fail])
	assert.Subset(t, play("makes nothing new after a restart", sdk.OpStore)[evidence.Inconclusive], []string{checkOperatorDown.ID, checkCreateResumes.ID})
	assert.Len(t, play("", "our layout")[evidence.Pass], 6)
	least := play("", sdk.OpStore, sdk.OpCreateFailing, sdk.OpObstruct, "a namespace of its own")
	assert.ElementsMatch(t, []string{checkOperatorDown.ID, checkForeignFinalizer.ID}, least[evidence.Pass])
	assert.Len(t, least[evidence.Skipped], 5)
}
