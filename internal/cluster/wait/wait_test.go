package wait

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALongWaitSpeaksUntilItsCauseIsCertain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		ctx, w := Begin(With(t.Context(), Watcher{
			Say:    func(line string) { said = append(said, line) },
			Remark: func(time.Time) string { return "a remark" },
			Cause: func(since time.Time) *Cause {
				if waited := time.Since(since); waited > 20*time.Second {
					return &Cause{Text: "it crashes", Certain: waited >= 40*time.Second}
				}
				return nil
			},
		}), "peace")
		defer w.End()
		w.Saw("war")
		<-ctx.Done()
		require.True(t, w.EndedEarly())
		require.Equal(t, []string{
			"still waiting, after 15s, for peace; last saw: war; a remark",
			"likely cause: it crashes; still waiting, after 30s, for peace; last saw: war; a remark",
		}, said)
		require.EqualError(t, w.Explain(errors.New("no peace")), "it crashes; no peace")
	})
}

func TestTheCauseComesFirstAndOnce(t *testing.T) {
	cause := &Cause{Text: "it crashes", Certain: true}
	err := errors.Join(fmt.Errorf("a: %w", Because(cause, errors.New("no a"))), Because(cause, errors.New("no b")))
	require.Equal(t, "it crashes; a: no a\nno b", Text(err))
	require.Equal(t, "plain", Text(Because(nil, errors.New("plain"))))
}

func TestPollEndsAtAFinalErrorOrSaysWhatItLastSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := Limit(t.Context(), time.Minute)
		defer cancel()
		require.EqualError(t, Poll(ctx, "a pod", time.Second, func(context.Context) error { return Final(errors.New("deleted")) }), "deleted")
		tries := 0
		require.EqualError(t, Poll(ctx, "a pod", time.Second, func(ctx context.Context) error {
			if tries++; tries < 3 {
				return errors.New("pending")
			}
			<-ctx.Done()
			return ctx.Err()
		}), "waiting for a pod: 1m0s passed; last saw: pending")
	})
}
