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
		clients  = `^(k8s\.io/|sigs\.k8s\.io/|go\.mongodb\.org/|github\.com/jackc/)`
		builtins = `^scenarios($|/internal/)`
		running  = `^(internal/(cli|run|fixture|explore)$|harness)`
		none     = `^$`
	)
	rules := []struct{ from, to, except, why string }{
		{harness, operator, `^operator/deploy$`, "the harness knows an operator only by its profile and image"},
		{operator, harness, shared, "the operator ships without the harness"},
		{shared, operator + "|" + harness, shared, "both sides import these formats"},
		{`^(evidence|internal/check|internal/release/(verify|report))`, clients, none, "evidence is judged offline"},
		{`^internal/release/(gate|trust)`, clients, `^(go\.mongodb\.org/mongo-driver/(bson|x/bsonx)|sigs\.k8s\.io/json)`, "of these, Sigstore brings only codecs"},
		{`^evidence`, `^(github\.com/sigstore/|google\.golang\.org/)`, `/cryptoutils$`, "reading evidence must stay light to import"},
		{`^(harness|scenarios|cmd/assay-)`, `^github\.com/sigstore/sigstore/pkg/signature/kms/(aws|azure|gcp|hashivault)`, none, "only the command links the clouds' SDKs"},
		{`^(evidence|internal/check)`, `^(internal/(subject|explore|host/strictyaml)|scenarios)`, none, "a verdict rests on recordings alone"},
		{`^internal/release/`, builtins + "|" + running, none, "the catalog says which checks there are"},
		{`^(internal/(subject$|subject/(declaration|draft|workload)|fixture|fault|cluster|explore|engine)|scenarios/sdk)`, builtins, none, "the built-in scenarios are written against these parts"},
		{`^internal/subject$`, `^internal/(check/plan|explore|fixture|cluster/(lab|kind|attach))`, none, "a profile is read before anything runs"},
		{`^internal/(cluster|fault|engine|agent)`, running + `|^internal/fixture/`, none, "a cluster and its faults know of no scenario"},
		{`^internal/(fixture|explore)`, `^(internal/(cli|run)$|harness)`, none, "a run calls them, and not the other way round"},
		{`^(harness|internal/|scenarios)`, `^internal/cli$`, none, "only the command calls the command line"},
		{`^internal/run$`, `^internal/run/runflags`, none, "a run takes typed options"},
		{`^scenarios($|/sdk|/internal/)`, running + `|^internal/(fixture/|fault|cluster/(lab|kind|attach)|agent/apiproxy)`, none, "a built-in scenario reaches the cluster only through the SDK, as a user's does"},
		{`^scenarios/internal/`, `^scenarios/internal/`, `^scenarios/internal/(steps|scenariotest|standalone$|recovery/fence$)`, "scenarios share only steps, and cluster is standalone with more members"},
		{`^(cmd/|internal/|operator|evidence|harness|scenarios($|/sdk|/internal/))`, `^sigs\.k8s\.io/e2e-framework`, none, "importing the framework sets a global logger"},
		{`^(cmd/assay-|operator|scenarios($|/sdk|/internal/))`, `^github\.com/chaos-mesh/`, none, "only the injector knows Chaos Mesh"},
	}
	// A pattern of import paths would have go fetch every module that a dependency names, in case that matches too.
	list := exec.Command("go", "list", "-C", "../../..", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	list.Stderr = t.Output()
	listing, err := list.Output()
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

// The SDK brings MongoDB's driver to every scenario, so only a direct import shows that one uses a driver.
func TestScenariosImportNoDriver(t *testing.T) {
	driver := regexp.MustCompile(`^(go\.mongodb\.org/|github\.com/jackc/|` + regexp.QuoteMeta(module) + `internal/engine/mongodb/mongoclient)`)
	// Only MongoDB has these: three scenarios, the bound application, and the checks of recovery that need it.
	ofMongoDB := regexp.MustCompile(`/(binding|backuporphans|dnsorphans|steps/app|recovery/fence)$`)
	list := exec.Command("go", "list", "-C", "../../..", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./scenarios/internal/...")
	list.Stderr = t.Output()
	listing, err := list.Output()
	require.NoError(t, err)
	excepted := 0
	for line := range strings.Lines(string(listing)) {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if driver.MatchString(imported) {
				excepted++
				assert.Regexp(t, ofMongoDB, packages[0], "it imports %s, but a scenario reaches a database through internal/engine", imported)
			}
		}
	}
	require.NotZero(t, excepted, "the test no longer recognises a driver")
}
