package borders_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The audit build is compiled cold for each system of a release, and these clients take minutes.
func TestTheAuditBuildHasNoClientOfAClusterOrDatabase(t *testing.T) {
	heavy := regexp.MustCompile(`^(k8s\.io/|sigs\.k8s\.io/(controller-runtime|kind)|go\.mongodb\.org/mongo-driver/(v2|mongo)|` + module + `(scenarios|operator|internal/run$))`)
	for system, tags := range map[string]string{"linux": "audit", "darwin": "", "windows": ""} {
		list := exec.Command("go", "list", "-C", "../../..", "-tags", tags, "-deps", "./cmd/assay")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), t.Output()
		listing, err := list.Output()
		require.NoError(t, err, system)
		packages := strings.Fields(string(listing))
		require.Contains(t, packages, module+"internal/release/gate")
		for _, name := range packages {
			assert.False(t, heavy.MatchString(name), "the audit build for %s imports %s", system, name)
		}
	}
}
