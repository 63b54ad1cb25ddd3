package apiproxy

import (
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// logCapacity bounds the entries and objects kept for the harness to fetch.
const logCapacity = 200_000

// traceLog numbers entries and keeps the newest. A reader that falls too far behind sees a gap in
// the numbers.
type traceLog struct {
	mu       sync.Mutex
	capacity int
	entries  trace.Trace
	weight   int
	last     uint64
}

func (l *traceLog) add(e trace.Entry) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.Seq, e.Time = l.last, time.Now().UTC()
	l.entries = append(l.entries, e)
	l.weight += 1 + len(e.Objects)
	for l.weight > l.capacity && len(l.entries) > 1 {
		l.weight -= 1 + len(l.entries[0].Objects)
		l.entries = l.entries[1:]
	}
	return e.Seq
}

func (l *traceLog) after(seq uint64) trace.Trace {
	l.mu.Lock()
	defer l.mu.Unlock()
	if seq >= l.last {
		return nil
	}
	count := min(l.last-seq, uint64(len(l.entries)))
	return slices.Clone(l.entries[len(l.entries)-int(count):])
}
