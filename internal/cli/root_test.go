package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestAMistypedCommandExitsWith2(t *testing.T) {
	for _, args := range [][]string{
		{"gat"}, {"help", "gat"}, {"help", "image", "verfy"}, {"image", "verfy"}, {"image"}, {"completion", "tcsh"},
		{"help", "completion", "tcsh"}, {"completion", "bash", "zsh"}, {"--", "gate"}, {""}, {"--version", "gat"},
	} {
		code, stdout, stderr := onEvidence(args...)
		assert.Equal(t, exitUsage, code, args)
		assert.Empty(t, stdout, args)
		assert.Contains(t, stderr, "command", args)
	}
	_, _, stderr := onEvidence("help", "gat")
	assert.Contains(t, stderr, "Did you mean this?")
}

func TestHelpAndCompletionScriptsExitWith0(t *testing.T) {
	for line, want := range map[string]string{
		"help": "Available Commands", "--help": "--version", "help gate": "assay gate RUN", "help gate out/latest": "assay gate RUN",
		"help image verify": "assay image verify REF", "completion": "powershell", "completion zsh": "#compdef assay",
	} {
		code, stdout, stderr := onEvidence(strings.Fields(line)...)
		assert.Zero(t, code, stderr)
		assert.Contains(t, stdout, want, line)
	}
}

func TestTheVersionFlagPrintsWhatTheCommandDoes(t *testing.T) {
	_, want, _ := onEvidence("version")
	code, stdout, _ := onEvidence("--version")
	assert.Zero(t, code)
	assert.Regexp(t, `^assay \d`, stdout)
	assert.Equal(t, want, stdout)
}

func TestFlagValuesComplete(t *testing.T) {
	words := func(list ...string) string {
		return strings.Join(append(list, fmt.Sprintf(":%d\n", cobra.ShellCompDirectiveNoFileComp)), "\n")
	}
	files, folders := fmt.Sprintf(":%d\n", cobra.ShellCompDirectiveDefault), fmt.Sprintf(":%d\n", cobra.ShellCompDirectiveFilterDirs)
	for line, want := range map[string]string{
		"verify -o":             words("text", "json"),
		"image verify --output": words("text", "json"),
		"report --format":       words("html", "junit", "markdown"),
		"orphans -o":            words("table", "json", "prometheus"),
		"run --cluster":         words("lab", "kind", "attach"),
		"clean --cluster":       words("lab", "kind", "attach"),
		"explore --faults":      words("assay", "chaos-mesh"),
		"replay --stale-by":     words("apiserver", "proxy"),
		"run --suite":           words("1", "2"),
		"list --suite":          words("1", "2"),
		"run --timeout":         words(),
		"lab up --name":         words(),
		"image publish --to":    words(),
		"version":               words(),
		"gate --policy":         files,
		"gate --attempts":       files,
		"gate":                  files,
		"run --subject":         files,
		"subject init --out":    files,
		"run --out":             folders,
		"patch --out":           folders,
		"lab up --scratch":      folders,
	} {
		_, stdout, _ := onEvidence(append(strings.Fields(cobra.ShellCompRequestCmd+" "+line), "")...)
		assert.Equal(t, want, stdout, line)
	}
}
