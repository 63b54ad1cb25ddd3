//go:build e2e

package qualify_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClusterWithoutChaosMeshIsRefusedBeforeAnAttempt(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	p := start(t, assay(t), "run", "chaos", "--lab", sharedLab(t), "--faults", "chaos-mesh", "--out", out)
	p.awaitStep("the cluster has no kind PodChaos; install or mend Chaos Mesh, or leave out --faults")
	assert.Equal(t, 3, p.exitCode())
	assert.NoDirExists(t, out)
}
