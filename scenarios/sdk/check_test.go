package sdk

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

type declaring struct{ Declarations }

func (declaring) Declares(name string) bool { return name == "lenient" }

func TestADefinedCheckFollowsItsSuiteAndDeclaration(t *testing.T) {
	old := Check{ID: "old", Expected: "strict", Declaration: "lenient", ExpectedIfDeclared: "less"}
	added := Check{ID: "added", Suite: 2, Expected: "new"}
	s := Scenario{Run: func(ctx context.Context, t *T) error {
		t.Judge(ctx, old, func() (string, error) { return "fine", nil })
		t.Abandon(ctx, Violation("harm"), added)
		return nil
	}}.With(old, added)
	play := func(s Scenario, declared Declarations) []evidence.Check {
		st := &T{Recorder: NewRecorder("s", &weather{}, nil), Declared: declared}
		require.NoError(t, s.Run(t.Context(), st))
		return st.Finish(s.Checks).Checks
	}
	both := []evidence.Check{old.Result(evidence.Pass, "fine"), added.Result(evidence.Fail, "harm")}
	assert.Equal(t, both, play(s, nil))
	assert.Equal(t, both, play(s.InSuite(2), nil))
	assert.Equal(t, both[:1], play(s.InSuite(1), nil))
	assert.Equal(t, "less (declared: lenient)", play(s, declaring{})[0].Expected)
}
