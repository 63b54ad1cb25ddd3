package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

func TestASuiteOnlyAdds(t *testing.T) {
	for number := 1; number < NewestSuite; number++ {
		for _, engine := range evidence.Engines() {
			older, newest := Suite(engine, number, nil), Suite(engine, NewestSuite, nil)
			assert.Empty(t, lacks(newest, older))
			assert.NotEmpty(t, lacks(older, newest))
		}
	}
}

func TestWhatAnOlderSuiteLacks(t *testing.T) {
	scenario := func(name string, ids ...string) Scenario {
		s := Scenario{Name: name}
		for _, id := range ids {
			s.Definitions = append(s.Definitions, evidence.Definition{ID: id})
		}
		return s
	}
	older := []Scenario{scenario("a", "a.1"), scenario("b", "b.1")}
	newer := []Scenario{scenario("a", "a.0", "a.1", "a.2"), older[1], scenario("c", "c.1")}
	assert.Equal(t, []string{"a.0, a.2 in a", "the scenario c"}, lacks(older, newer))
	assert.Regexp(t, `^Suite 1 is not the newest, .* chaos.volumes-released in chaos; .*quorum.kept, .* in any scenario\.$`, SuiteNote(evidence.EngineMongoDB, 1))
	assert.Empty(t, SuiteNote(evidence.EngineMongoDB, NewestSuite))
	assert.Contains(t, SuiteNote(evidence.EngineMongoDB, NewestSuite+1), "does not know suite")
}
