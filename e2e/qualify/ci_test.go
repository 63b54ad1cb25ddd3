//go:build e2e

package qualify_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	githubExample = "../../examples/ci/github-actions.yml"
	gitlabExample = "../../examples/ci/gitlab-ci.yml"
)

func TestTheGitHubExamplePassesActionlint(t *testing.T) {
	t.Parallel()
	runOffline(t, 0, condaProgram(t, "actionlint=1.7.12=h8bc977c_0", "actionlint"), githubExample)
}

func TestTheCIExamplesUseCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	// As JSON, a folded command is one line, and a quote inside it is escaped.
	invocation := regexp.MustCompile(`bin/assay (run|gate|image publish) ((?:[^"\\]|\\")*)`)
	for _, path := range []string{githubExample, gitlabExample} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		flat, err := yaml.YAMLToJSON(text)
		require.NoError(t, err, path)
		var commands []string
		for _, match := range invocation.FindAllStringSubmatch(string(flat), -1) {
			commands = append(commands, match[1])
			// Flags are parsed before help is shown, so an unknown one is still refused.
			runOffline(t, 0, assay(t), slices.Concat(strings.Fields(match[1]), strings.Fields(match[2]), []string{"--help"})...)
		}
		slices.Sort(commands)
		assert.Equal(t, []string{"gate", "image publish", "run"}, slices.Compact(commands), path)
	}
}
