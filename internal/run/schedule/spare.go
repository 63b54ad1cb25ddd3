package schedule

import (
	"context"
	"time"

	"github.com/assay/assay/internal/host/processors"
)

const (
	// Window is how long the processors are watched for each answer of Spare.
	Window = 3 * time.Second
	// busyShare is the share of their time from which they have none to spare.
	busyShare = 0.8
)

// Spare watches the processors for one Window, and says whether they have time for more work. Processors that cannot be read have none.
func (h Host) Spare(ctx context.Context) bool {
	before, err := processors.Read()
	select {
	case <-time.After(Window):
	case <-ctx.Done():
		return false
	}
	after, errAfter := processors.Read()
	// A run may be held to fewer cores than the machine has.
	return err == nil && errAfter == nil && after.Busy()-before.Busy() < busyShare*min(after.All-before.All, h.Cores*Window.Seconds())
}
