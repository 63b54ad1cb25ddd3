// Package borders_test keeps apart the parts that must not know each other.
package borders_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/assay/assay/"

func TestImports(t *testing.T) {
	const (
		operator = `^(operator/|cmd/assay-operator$)`
		harness  = `^(cmd/assay(-agent)?$|internal/|scenarios|harness|evidence|fixtures|examples/)`
		shared   = `^internal/shared/`
		clients  = `^(k8s\.io/|sigs\.k8s\.io/|go\.mongodb\.org/)`
	)
	rules := []struct{ from, to, except, why string }{
		{harness, operator, `^operator/deploy$`, "the harness knows an operator only by its profile and image"},
		{operator, harness, shared, "the operator ships without the harness"},
		{shared, operator + "|" + harness, shared, "both sides import these formats"},
		{`^(evidence|internal/check($|/oracle|/trace))`, clients, `^$`, "evidence is judged offline"},
		{`^scenarios$`, `^(internal/(cluster/(lab|kind|attach)|cli|run$)|harness)`, `^$`, "a scenario runs on any cluster"},
		{`^(cmd/|internal/|operator|evidence|harness|scenarios$)`, `^sigs\.k8s\.io/e2e-framework`, `^$`, "importing the framework sets a global logger"},
		{`^(cmd/assay-|operator|scenarios$)`, `^github\.com/chaos-mesh/`, `^$`, "only the injector knows Chaos Mesh"},
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	for _, rule := range rules {
		from, to, except := regexp.MustCompile(rule.from), regexp.MustCompile(rule.to), regexp.MustCompile(rule.except)
		judged := 0
		for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "./")) {
			packages := strings.Fields(line)
			if !from.MatchString(strings.TrimPrefix(packages[0], "./")) {
				continue
			}
			judged++
			for _, dep := range packages[1:] {
				dep, ours := strings.CutPrefix(dep, "./")
				// The standard library has internal packages too.
				if ours || strings.Contains(dep, ".") {
					assert.False(t, to.MatchString(dep) && !except.MatchString(dep), "%s imports %s, but %s", packages[0], dep, rule.why)
				}
			}
		}
		require.NotZero(t, judged, rule.why)
	}
}
