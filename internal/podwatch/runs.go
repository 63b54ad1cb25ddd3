package podwatch

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Run is one run of a container, as far as it has been seen.
type Run struct {
	PodUID    types.UID
	Container string
	// Exit is nil while it runs, and Ended is when the watcher heard of it.
	Exit  *corev1.ContainerStateTerminated
	Ended time.Time
	// Expected says that the harness ended it.
	Expected bool
	// Log returns the end of its log, and LogIsWhole says that no more will come.
	Log        func() string
	LogIsWhole bool
	// Mentions searches the end of its log, at far less cost than Log.
	Mentions func(text string) bool
}

// Runs returns the runs in a namespace's present pods, oldest first, with logs that go through redact.
func (w *Watcher) Runs(namespace string, redact func(string) string) (runs []Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.runs {
		if uid := types.UID(r.PodUID); r.Namespace == namespace && w.pods[uid] != nil && !w.finished {
			runs = append(runs, Run{
				PodUID: uid, Container: r.Name, Exit: r.exit, Ended: r.endedAt, Expected: r.Expected,
				Log:        sync.OnceValue(func() string { return redact(r.tail.last(tailSize)) }),
				LogIsWhole: isClosed(r.followed) && r.gap == nil, Mentions: r.tail.mentions,
			})
		}
	}
	return runs
}
