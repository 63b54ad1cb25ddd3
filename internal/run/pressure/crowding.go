package pressure

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/host/processors"
)

const (
	crowdingInterval = 5 * time.Second
	// Other programs crowd a run when they take more than crowdingShare of its processors, and less
	// than spareShare is idle. The kernel's own threads, which count as others, take a few hundredths.
	crowdingShare = 0.15
	spareShare    = 0.1
)

// processorTime is the seconds, so far, of the processors that a run may use.
type processorTime struct{ all, idle, own float64 }

// crowding returns an error if other programs kept the run short of processors between two readings.
// Pods then miss their deadlines long before the apiserver is slow to answer a probe.
func crowding(from, to processorTime) error {
	all, idle := to.all-from.all, to.idle-from.idle
	if others := all - idle - (to.own - from.own); others > crowdingShare*all && idle < spareShare*all {
		return fmt.Errorf("the processors were full, and other programs took %.0f%% of their time", 100*others/all)
	}
	return nil
}

func (w *Watcher) watchCrowding(ctx context.Context) {
	var last *processorTime
	look := func(ctx context.Context) {
		// A reading that is missed only widens the next interval, and a dead lab is reported elsewhere.
		if now, err := w.readProcessors(ctx); err == nil {
			if last != nil {
				w.markSick(crowding(*last, now))
			}
			last = &now
		}
	}
	look(ctx)
	every(ctx, crowdingInterval, look)
}

func (w *Watcher) readProcessors(ctx context.Context) (t processorTime, err error) {
	if t.own, err = w.OwnCPU(ctx); err != nil {
		return t, err
	}
	host, err := processors.Read()
	t.all, t.idle = host.All, host.Idle
	return t, err
}
