package fault

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoActionPassesItsCueUntilAllAreReady(t *testing.T) {
	for _, failure := range []error{nil, errors.New("the agent did not start")} {
		var ready, acted atomic.Int32
		err := together(t.Context(), 3, func(ctx context.Context, i int, cue func(context.Context) error) error {
			if i == 2 && failure != nil {
				return failure
			}
			ready.Add(1)
			if err := cue(ctx); err != nil {
				return err
			}
			assert.EqualValues(t, 3, ready.Load())
			acted.Add(1)
			return nil
		})
		assert.Equal(t, failure, err)
		assert.Equal(t, failure == nil, acted.Load() > 0)
	}
}
