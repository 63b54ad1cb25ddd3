//go:build linux && !audit

package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachKindOfFileSaysWhereAMisplacedKeyBelongs(t *testing.T) {
	file := func(kind, text string) string {
		return tempFile(t, "file.yaml", []byte("apiVersion: assay.internal/v1alpha1\nkind: "+kind+"\n"+text))
	}
	for want, args := range map[string][]string{
		`"maxAge" at the top level; it belongs under "limits"`:       {"gate", "run", "--image", "x.tar", "--policy", file("Policy", "maxAge: 1s")},
		`"waivers" under "limits"; it belongs at the top level`:      {"gate", "run", "--image", "x.tar", "--policy", file("Policy", "limits: {waivers: []}")},
		`"podSecurity" at the top level; it belongs under "install"`: {"subject", "check", file("Subject", "extends: builtin:operator\npodSecurity: baseline")},
		`"sizes" under "database"; it belongs at the top level`:      {"subject", "check", file("Subject", "database: {sizes: [3]}")},
		`"commit" at the top level; it belongs under "source"`:       {"patch", file("Patch", "commit: a")},
		`"patches" under "source"; it belongs at the top level`:      {"patch", file("Patch", "source: {patches: [a]}")},
	} {
		code, _, stderr := onEvidence(args...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, stderr, want)
	}
}
