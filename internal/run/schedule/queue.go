package schedule

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Queue lets scenarios in one after another. Only one goroutine may be entering at a time.
type Queue interface {
	// Enter waits for room, or until ctx ends. leave gives the room back, and may be called more than once.
	Enter(ctx context.Context, c Cost, heavy bool) (leave func(), err error)
}

// Slots is a queue for a fixed number at once, in which a heavy scenario counts twice.
func Slots(count int) Queue { return slots{semaphore.NewWeighted(int64(count)), int64(count)} }

type slots struct {
	free  *semaphore.Weighted
	count int64
}

func (s slots) Enter(ctx context.Context, _ Cost, heavy bool) (func(), error) {
	weight := int64(1)
	if heavy {
		weight = min(2, s.count)
	}
	if err := s.free.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { s.free.Release(weight) }), nil
}

// Queue is a queue for as many as the host admits. spare must be like Host.Spare.
func (h Host) Queue(spare func(context.Context) bool) Queue { return &hostQueue{host: h, spare: spare} }

type hostQueue struct {
	host  Host
	spare func(context.Context) bool

	mu      sync.Mutex
	running []Cost
	// wake ends the watch of the scenario that is waiting.
	wake context.CancelFunc
}

func (q *hostQueue) Enter(ctx context.Context, c Cost, _ bool) (func(), error) {
	for spare := false; ctx.Err() == nil; {
		watching, wake := context.WithCancel(ctx)
		admitted := q.admit(c, spare, wake)
		spare = !admitted && q.spare(watching)
		if wake(); admitted {
			return sync.OnceFunc(func() { q.leave(c) }), nil
		}
	}
	return nil, ctx.Err()
}

func (q *hostQueue) admit(c Cost, spare bool, wake context.CancelFunc) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.wake = wake; !q.host.Admits(q.running, c, spare) {
		return false
	}
	q.running = append(q.running, c)
	return true
}

func (q *hostQueue) leave(c Cost) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.running, c)
	q.running = slices.Delete(q.running, i, i+1)
	q.wake()
}
