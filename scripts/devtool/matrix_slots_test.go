package main

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMoreRunsStartOnlyWhileTheProcessorsAreSpare(t *testing.T) {
	for spare, want := range map[bool]int64{false: 3, true: 5} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			s := slots{least: 3, most: 5, spare: func() bool {
				time.Sleep(time.Second)
				return spare
			}}
			var meanwhile atomic.Int64
			time.AfterFunc(time.Minute, func() { meanwhile.Store(started.Load()) })
			done := make([]int, 7)
			s.each(len(done), func(i int) {
				started.Add(1)
				time.Sleep(time.Hour)
				done[i]++
			})
			require.Equal(t, want, meanwhile.Load())
			require.Equal(t, []int{1, 1, 1, 1, 1, 1, 1}, done)
		})
	}
}
