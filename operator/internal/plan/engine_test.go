package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompatibilityIsRaisedOnlyToFinishAnUpgrade(t *testing.T) {
	all := func(series string) []string { return []string{series, series, series} }
	for name, c := range map[string]struct {
		Engine
		raiseTo, settled string
	}{
		"a new database":           {Engine{all("8.0"), "8.0", "", ""}, "", "8.0"},
		"all are upgraded":         {Engine{all("8.0"), "7.0", "7.0", ""}, "8.0", "7.0"},
		"and it has been raised":   {Engine{all("8.0"), "8.0", "7.0", ""}, "", "8.0"},
		"one is still old":         {Engine{[]string{"8.0", "7.0", "8.0"}, "7.0", "7.0", "8.0"}, "", "7.0"},
		"the spec holds it back":   {Engine{all("8.0"), "7.0", "7.0", "7.0"}, "", "7.0"},
		"upgraded by a release":    {Engine{all("8.0"), "7.0", "", ""}, "", "8.0"},
		"or lowered by hand":       {Engine{all("8.0"), "7.0", "8.0", ""}, "", "8.0"},
		"until the spec asks":      {Engine{all("8.0"), "7.0", "8.0", "8.0"}, "8.0", "8.0"},
		"a downgrade":              {Engine{all("7.0"), "7.0", "8.0", ""}, "", "7.0"},
		"the spec never lowers it": {Engine{all("8.0"), "8.0", "8.0", "7.0"}, "", "8.0"},
		"nor outruns the members":  {Engine{all("7.0"), "7.0", "7.0", "8.0"}, "", "7.0"},
		"ten follows nine":         {Engine{all("10.0"), "9.0", "9.0", ""}, "10.0", "9.0"},
	} {
		raiseTo, settled := c.Next()
		assert.Equal(t, []string{c.raiseTo, c.settled}, []string{raiseTo, settled}, name)
	}
}
