//go:build e2e

package qualify_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/fixtures"
)

// brokenStart is an edit to the built-in profile and to testdata/explain, with what the run must then say.
type brokenStart struct {
	edits   []string
	verdict evidence.Verdict
	// cause is how the text of members.healthy begins, and that of operator.no-crash if the operator is what broke.
	cause    string
	operator bool
}

var ownManifests = []string{"manifests: [builtin:operator]", "manifests: [install.yaml]"}

// TestARunNamesWhatWaitingCannotMend relies on the words "likely cause" before any cause that did not end the wait.
func TestARunNamesWhatWaitingCannotMend(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	for name, c := range map[string]brokenStart{
		"an operator that dies at exec": {
			append([]string{"# CONTAINER", "command: [/program/garbled]"}, ownManifests...), evidence.Fail,
			`the operator's container operator cannot be executed: exec /program/garbled: exec format error`, true,
		},
		"an operator that exits with an error": {
			[]string{"  namespaced: true", "  args: [--no-such-flag]\n  namespaced: true"}, evidence.Fail,
			`the operator's container operator is in a crash loop \(exit code \d\): [^;]*no-such-flag`, true,
		},
		"an image that cannot be pulled": {
			// The harness itself would fetch an image of the manifests. Only the lab's nodes look for this one.
			[]string{"image: {{ .Images.database }}", "image: assay.internal/missing:1"}, evidence.Inconclusive,
			`the image of the container db-0/mongod cannot be pulled: [^;]*assay.internal/missing:1`, false,
		},
		"a pod that admission refuses": {
			append([]string{"  namespaced: true", "  namespaced: true\n  shareNamespace: true"}, ownManifests...), evidence.Inconclusive,
			`admission refuses the pods of ReplicaSet assay-operator-\w+: .*violates PodSecurity "restricted`, true,
		},
		"a kind that the server lacks": {
			[]string{"apply: &create |\n", "apply: &create |\n      apiVersion: example.com/v1\n      kind: Widget\n      metadata: {name: w}\n      ---\n"}, evidence.Inconclusive,
			`the server lacks the kind Widget of example.com/v1`, false,
		},
		"a member in a crash loop": {
			[]string{"image: {{ .Images.database }}", "image: {{ .Images.tools }}"}, evidence.Fail,
			`the container db-0/mongod is in a crash loop \(exit code \d+\): [^;]*mongod`, false,
		},
	} {
		// They mostly wait, so they need not take turns with the tests that work.
		cases.Go(func() { t.Run(name, c.run) })
	}
	cases.Wait()
}

func (c brokenStart) run(t *testing.T) {
	edit := strings.NewReplacer(c.edits...).Replace
	out, scratch, profile := t.TempDir(), t.TempDir(), writeProfile(t, edit(string(fixtures.BuiltinProfile)))
	install, err := os.ReadFile("testdata/explain/install.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(profile), "install.yaml"), []byte(edit(string(install))), 0o600))

	p := start(t, assay(t), "run", "standalone", "--subject", profile, "--out", out, "--scratch", scratch, "--lab", sharedLab(t))
	require.Equal(t, map[evidence.Verdict]int{evidence.Fail: 1, evidence.Inconclusive: 3}[c.verdict], p.exitCode())
	left, err := fs.Glob(os.DirFS(scratch), "*")
	require.NoError(t, err)
	assert.Empty(t, left, "the live logs go with the run")

	ran := intact(t, filepath.Join(out, "latest")).Scenarios[0]
	ids := []string{"members.healthy"}
	if c.operator {
		ids = append(ids, "operator.no-crash")
	}
	for _, id := range ids {
		made := checkOf(t, ran, id)
		assert.Regexp(t, "^"+c.cause, made.Observed, id)
		// A busy host excuses a member, though never the operator.
		if c.operator || !strings.Contains(made.Observed, "may not be to blame") {
			assert.Equal(t, c.verdict, made.Verdict, id)
		}
	}
	assert.Equal(t, evidence.Pass, checkOf(t, ran, "cleanup.complete").Verdict)

	assert.Zero(t, start(t, assay(t), "verify", filepath.Join(out, "latest")).exitCode(), "the recordings give the same verdicts")
}
