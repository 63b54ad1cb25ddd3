// Package podwatch records every container that runs in a namespace, with its whole log. It follows
// the logs from the start, because a deleted pod's are gone.
package podwatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/kube"
)

// Describe fills in what only the caller knows about a container of a pod.
type Describe func(pod *corev1.Pod, c *check.Container)

// Watcher follows the pods of any number of namespaces.
type Watcher struct {
	// OnLog, if set before Watch, is given each log as it grows, under its container's Log.
	OnLog func(name string, text []byte)

	conn     *kube.Conn
	scratch  string
	describe Describe

	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	pods     map[types.UID]*corev1.Pod
	runs     []*run
	expected map[string]bool
	unseen   []string
	finished bool
}

// New returns a watcher that spools logs in scratch.
func New(conn *kube.Conn, scratch string, describe Describe) *Watcher {
	life, end := context.WithCancel(context.Background())
	return &Watcher{
		conn: conn, scratch: scratch, describe: describe, life: life, end: end,
		pods: map[types.UID]*corev1.Pod{}, expected: map[string]bool{},
	}
}

// Watch adds a namespace. Call it before the first pod is made there.
func (w *Watcher) Watch(namespace string) error {
	feed, err := kube.Follow[*corev1.Pod](w.life, w.conn, &corev1.PodList{}, client.InNamespace(namespace))
	if err != nil {
		return err
	}
	go func() {
		err := feed.Each(w.observe)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unseen = append(w.unseen, fmt.Sprintf("the watch on the pods of %s ended: %v", namespace, err))
	}()
	return nil
}

// Expect says that the harness is about to end a container or a pod, given by its id or UID.
func (w *Watcher) Expect(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expected[id] = true
}

// Pods returns a namespace's pods as last seen, by name. They must not be changed.
func (w *Watcher) Pods(namespace string) []*corev1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	var pods []*corev1.Pod
	for _, pod := range w.pods {
		if pod.Namespace == namespace {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

func (w *Watcher) observe(change kube.Change[*corev1.Pod]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return
	}
	pod := change.Object
	w.pods[pod.UID] = pod
	for _, status := range statuses(pod) {
		if last := status.LastTerminationState.Terminated; last != nil && last.ContainerID != "" {
			w.exited(w.track(pod, status, last.ContainerID), last)
		}
		if now := status.State.Terminated; now != nil && now.ContainerID != "" {
			w.exited(w.track(pod, status, now.ContainerID), now)
		} else if status.State.Running != nil {
			w.track(pod, status, status.ContainerID)
		}
	}
	if change.Deleted {
		delete(w.pods, pod.UID)
		w.unseen = append(w.unseen, w.missed(pod, true)...)
		for _, r := range w.runs {
			if r.PodUID == string(pod.UID) {
				w.ended(r, "its pod was deleted")
				r.tail.forget()
			}
		}
	}
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
}

func (w *Watcher) exited(r *run, t *corev1.ContainerStateTerminated) {
	if r.exit == nil {
		r.exit, r.endedAt = t, time.Now()
	}
	w.ended(r, fmt.Sprintf("exit code %d (%s)", t.ExitCode, t.Reason))
}

// track returns the run with this id, and starts to follow its log if it is new.
func (w *Watcher) track(pod *corev1.Pod, status corev1.ContainerStatus, id string) *run {
	if i := slices.IndexFunc(w.runs, func(r *run) bool { return r.ID == id }); i >= 0 {
		return w.runs[i]
	}
	r := &run{
		Container: check.Container{
			Namespace: pod.Namespace, Pod: pod.Name, PodUID: string(pod.UID), Name: status.Name, ID: id, ImageID: status.ImageID,
			Seen: time.Now().UTC(),
		},
		ended: make(chan struct{}), followed: make(chan struct{}),
	}
	w.describe(pod, &r.Container)
	name := w.logName(r)
	r.Log, r.tail.tell = name, func(text []byte) {
		if w.OnLog != nil {
			w.OnLog(name, text)
		}
	}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(w.life)
	w.runs = append(w.runs, r)
	go w.follow(ctx, r)
	return r
}

// logName numbers the runs of a container, through all pods of the same name.
func (w *Watcher) logName(r *run) string {
	n := 1
	for _, earlier := range w.runs {
		if earlier.Namespace == r.Namespace && earlier.Pod == r.Pod && earlier.Name == r.Name {
			n++
		}
	}
	return fmt.Sprintf("logs/%s/%s.%s.%d.log", r.Namespace, r.Pod, r.Name, n)
}

func (w *Watcher) ended(r *run, how string) {
	if r.Ended == "" {
		r.Ended, r.Expected = how, w.expected[r.ID] || w.expected[r.PodUID]
		close(r.ended)
	}
}

// missed says which of a pod's containers may have run without showing in its status.
func (w *Watcher) missed(pod *corev1.Pod, deleted bool) []string {
	seen := func(name string) (n int32) {
		for _, r := range w.runs {
			if r.PodUID == string(pod.UID) && r.Name == name {
				n++
			}
		}
		return n
	}
	var missed []string
	for _, status := range statuses(pod) {
		if n := seen(status.Name); status.RestartCount > 0 && n <= status.RestartCount {
			missed = append(missed, fmt.Sprintf("%s/%s restarted %d times, but only %d of its runs were seen", pod.Name, status.Name, status.RestartCount, n))
		}
	}
	// A kubelet reports a last status before it lets a pod go, unless the pod is removed by force.
	reported := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if deleted && pod.Spec.NodeName != "" && !reported {
		for _, c := range pod.Spec.Containers {
			if seen(c.Name) == 0 {
				missed = append(missed, fmt.Sprintf("%s was removed before its node said whether %s had started", pod.Name, c.Name))
			}
		}
	}
	return missed
}
