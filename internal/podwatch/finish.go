package podwatch

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/check"
)

// Finish stops watching, gives each container with its log to visit, and returns the record. The log
// of a container that still runs is taken as it stands. ctx bounds the wait for the logs.
func (w *Watcher) Finish(ctx context.Context, visit func(c *check.Container, log io.ReadSeeker)) check.Containers {
	defer w.end()
	w.mu.Lock()
	w.finished = true
	record := check.Containers{Unseen: slices.Clone(w.unseen)}
	for _, pod := range w.pods {
		record.Unseen = append(record.Unseen, w.missed(pod, false)...)
	}
	w.mu.Unlock()

	defer context.AfterFunc(ctx, w.end)()
	var wg sync.WaitGroup
	for _, r := range w.runs {
		wg.Go(func() {
			running := !isClosed(r.ended)
			if running {
				r.stop()
			}
			<-r.followed
			if running {
				w.fetch(ctx, r, false)
			}
		})
	}
	wg.Wait()

	for _, r := range w.runs {
		if r.gap != nil {
			r.Gap = r.gap.Error()
		}
		var log io.ReadSeeker = strings.NewReader("")
		if r.log != nil {
			log = io.NewSectionReader(r.log.file, 0, r.log.size)
		}
		visit(&r.Container, log)
		r.log.close()
		record.Ran = append(record.Ran, r.Container)
	}
	return record
}
