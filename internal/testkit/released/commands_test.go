package released

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChangedCommandIsABreak(t *testing.T) {
	lines := func(name string, flags func(*cobra.Command)) []string {
		root, sub := &cobra.Command{Use: "assay"}, &cobra.Command{Use: name}
		root.AddCommand(sub)
		flags(sub)
		return commandLines(root)
	}
	seed := func(c *cobra.Command) { c.Flags().IntP("seed", "s", 1, "") }
	was := lines("run", seed)

	assert.Empty(t, commandBreaks(was, lines("run", func(c *cobra.Command) { seed(c); c.Flags().Bool("keep", false, "") })))
	for name, current := range map[string][]string{
		"renamed":      lines("start", seed),
		"no flag":      lines("run", func(*cobra.Command) {}),
		"no shorthand": lines("run", func(c *cobra.Command) { c.Flags().Int("seed", 1, "") }),
		"type":         lines("run", func(c *cobra.Command) { c.Flags().UintP("seed", "s", 1, "") }),
		"default":      lines("run", func(c *cobra.Command) { c.Flags().IntP("seed", "s", 2, "") }),
		"required":     lines("run", func(c *cobra.Command) { seed(c); require.NoError(t, c.MarkFlagRequired("seed")) }),
	} {
		assert.NotEmpty(t, commandBreaks(was, current), name)
	}
}
