package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func TestAPhaseGetsItsShareOfTheSamples(t *testing.T) {
	log := cpuLog{{time.Unix(10, 0), 100}, {time.Unix(12, 0), 104}, {time.Unix(14, 0), 105}}
	require.InDelta(t, 2.5, log.during(evidence.Step{Started: time.Unix(11, 0), Seconds: 2}), 1e-9)
	require.InDelta(t, 5, log.during(evidence.Step{Started: time.Unix(0, 0), Seconds: 60}), 1e-9)

	log, err := logCPU(func() {})
	require.NoError(t, err)
	require.Positive(t, log[0].busy)
}
