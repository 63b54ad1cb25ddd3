//go:build e2e

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/harness"
)

func TestCrash(t *testing.T) {
	// With no lab named, the run starts its own.
	options := harness.Options{Lab: os.Getenv("ASSAY_TEST_LAB"), Out: t.TempDir(), Progress: t.Output()}
	result, err := harness.Run(t.Context(), options, crash)
	require.NoError(t, err)

	sealed, err := evidence.Verify(result.Dir)
	require.NoError(t, err)
	require.Empty(t, sealed.Damage)
	require.Equal(t, evidence.Pass, sealed.Run.Verdict)
	require.Equal(t, "kill-container", sealed.Scenarios[0].Faults[0].Kind)
}
