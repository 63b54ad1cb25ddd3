package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/run/schedule"
)

// slots says how many runs go side by side. A run that waits out a timeout leaves the processors idle,
// but a fixed higher number would starve the runs whenever all of them work.
type slots struct {
	// Up to least runs start at once. Up to most start one by one, each after spare has said yes.
	least, most int64
	// spare watches the processors for a while, and says whether they have time for another run.
	spare func() bool
}

func machineSlots(ctx context.Context) slots {
	least := int64(min(runtime.NumCPU()+1, 6))
	host := schedule.Host{Cores: lab.DefaultCPUs()}
	// Twice, since a run is idle for its first seconds.
	return slots{least: least, most: least + 3, spare: func() bool { return host.Spare(ctx) && host.Spare(ctx) }} //nolint:staticcheck // Each call looks anew.
}

// each starts work for 0 to n-1 in that order, and waits for all of it.
func (s slots) each(n int, work func(i int)) {
	var all sync.WaitGroup
	var running atomic.Int64
	for i := range n {
		for running.Load() >= s.least {
			if s.spare() && running.Load() < s.most {
				break
			}
		}
		running.Add(1)
		all.Go(func() {
			work(i)
			running.Add(-1)
		})
	}
	all.Wait()
}
