package trial

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/scenarios/sdk"
)

type operation func(context.Context) error

func (o operation) Wait(ctx context.Context) error { return o(ctx) }

func TestAStepThatIsUndoneMakesNoBaseline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Trial
		require.NoError(t, r.stillDone(t.Context(), 1, operation(func(context.Context) error { return nil })))
		err := r.stillDone(t.Context(), 1, operation(func(ctx context.Context) error {
			<-ctx.Done()
			return &sdk.Stall{For: "delete", Last: "it exists"}
		}))
		require.ErrorContains(t, err, "done and then no longer")
		require.NotErrorAs(t, err, new(*sdk.Stall))
	})
}
