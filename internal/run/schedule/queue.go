package schedule

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Queue lets scenarios in one after another. Only one goroutine may be entering at a time.
type Queue interface {
	// Enter waits until there is room for one of the waiting scenarios, and returns its index. leave gives
	// the room back, and may be called more than once.
	Enter(ctx context.Context, waiting []Cost) (next int, leave func(), err error)
}

// Slots is a queue for a fixed number at once, in their order. A heavy scenario counts twice.
func Slots(count int) Queue { return slots{semaphore.NewWeighted(int64(count)), int64(count)} }

type slots struct {
	free  *semaphore.Weighted
	count int64
}

func (s slots) Enter(ctx context.Context, waiting []Cost) (int, func(), error) {
	weight := min(int64(waiting[0].slots()), s.count)
	if err := s.free.Acquire(ctx, weight); err != nil {
		return 0, nil, err
	}
	return 0, sync.OnceFunc(func() { s.free.Release(weight) }), nil
}

// Queue is a queue for as many as the host and the nodes have room for. spare must be like Host.Spare, and room like Room.Slots.
func (h Host) Queue(spare func(context.Context) bool, room func(context.Context) int) Queue {
	return &hostQueue{host: h, spare: spare, room: room}
}

type hostQueue struct {
	host  Host
	spare func(context.Context) bool
	room  func(context.Context) int

	mu      sync.Mutex
	running []Cost
	// headStartEnds is when others may join a scenario that began alone.
	headStartEnds time.Time
	// wake ends the watch of the scenario that is waiting.
	wake context.CancelFunc
}

func (q *hostQueue) Enter(ctx context.Context, waiting []Cost) (int, func(), error) {
	for spare := false; ctx.Err() == nil; {
		watching, wake := context.WithCancel(ctx)
		i := q.admit(waiting, spare, q.room(ctx), wake)
		spare = i < 0 && q.spare(watching)
		if wake(); i >= 0 {
			c := waiting[i]
			return i, sync.OnceFunc(func() { q.leave(c) }), nil
		}
	}
	return 0, nil, ctx.Err()
}

func (q *hostQueue) admit(waiting []Cost, spare bool, room int, wake context.CancelFunc) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wake = wake
	if len(q.running) == 0 {
		q.headStartEnds = time.Now().Add(q.host.HeadStart(waiting))
	} else if time.Now().Before(q.headStartEnds) {
		return -1
	}
	i := q.host.Pick(q.running, waiting, spare)
	for _, c := range q.running {
		room -= c.slots()
	}
	if i < 0 || waiting[i].slots() > room {
		return -1
	}
	q.running = append(q.running, waiting[i])
	return i
}

func (q *hostQueue) leave(c Cost) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.running, c)
	q.running = slices.Delete(q.running, i, i+1)
	q.wake()
}
