package pressure

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyOthersCanCrowdARun(t *testing.T) {
	from := processorTime{all: 1000, idle: 700, own: 40}
	after := func(idle, own float64) processorTime {
		return processorTime{from.all + 10, from.idle + idle, from.own + own}
	}
	require.ErrorContains(t, crowding(from, after(0, 7)), "other programs took 30%")
	require.ErrorContains(t, crowding(from, after(0.5, 0)), "other programs took 95%")
	require.NoError(t, crowding(from, after(0, 9.5)), "the run itself, or its subject, fills the processors")
	require.NoError(t, crowding(from, after(4, 1)), "there is time to spare")
	require.NoError(t, crowding(from, from))
}

func TestTheProcessorsAreRead(t *testing.T) {
	w := &Watcher{Options: Options{OwnCPU: func(context.Context) (float64, error) { return 3, nil }}}
	now, err := w.readProcessors(t.Context())
	require.NoError(t, err)
	require.Greater(t, now.all, now.idle)
	require.InDelta(t, 3, now.own, 0)
}
