package rolling

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// watch finds out, whenever a member stops, whether the others serve. It asks their servers, since
// readiness is the operator's own word: it may come too early, or lag behind.
type watch struct {
	container string
	ask       func(*corev1.Pod) error
	// outlives says that a container may run on while its server is down, as where an agent in it manages failovers.
	outlives bool
	// first are the containers that served when the watch began.
	first map[string]bool
	pods  map[types.UID]*corev1.Pod
	stops []stop
}

// stop is a member's container that ended, or whose pod began to terminate.
type stop struct {
	pod, container string
	at             time.Time
	others         []other
}

// other is another member at the time of a stop.
type other struct {
	pod *corev1.Pod
	// answer waits for its word, and says when that came.
	answer func() (time.Time, error)
}

func newWatch(ctx context.Context, db *sdk.Database) *watch {
	return &watch{
		container: db.Members[0].Container, outlives: engines.Of(db).Voting() == nil,
		ask: func(pod *corev1.Pod) error { return steps.AskMember(ctx, db, pod) },
	}
}

// watchMembers begins with members that serve or are stuck on a bad change. The function that it returns ends
// the watch, names the pods that stopped, and returns a Violation if one did while another member was down.
func watchMembers(ctx context.Context, f sdk.Fixture, db *sdk.Database) func() (stopped []string, err error) {
	w := newWatch(ctx, db)
	watching, cancel := context.WithCancel(ctx)
	feed, err := traffic.WatchPods(watching, f)
	if err == nil {
		err = w.begin(feed.Initial)
	}
	if err != nil {
		cancel()
		return func() ([]string, error) { return nil, err }
	}
	ended := steps.InBackground(func() (broke bool, _ error) {
		err := feed.Until(watching, func(c kube.Change[*corev1.Pod]) bool { w.see(c.Object, c.Deleted); return false })
		return watching.Err() == nil, err
	})
	return sync.OnceValues(func() ([]string, error) {
		cancel()
		broke, why := ended()
		stopped, err := w.judge()
		if err == nil && broke {
			err = why
		}
		return stopped, err
	})
}

// begin is also the control: a refused connection means something only where one was accepted before.
func (w *watch) begin(pods []*corev1.Pod) error {
	w.first, w.pods = map[string]bool{}, map[types.UID]*corev1.Pod{}
	for _, pod := range those(pods, func(pod *corev1.Pod) bool { return isMember(pod, w.container) && w.running(pod) != "" }) {
		if err := w.ask(pod); err != nil {
			return fmt.Errorf("before the change, %s: %w", pod.Name, err)
		}
		w.first[w.running(pod)], w.pods[pod.UID] = true, pod
	}
	for _, pod := range those(pods, func(pod *corev1.Pod) bool { return isMember(pod, w.container) && kube.Sabotaged(pod) }) {
		w.pods[pod.UID] = pod
	}
	if len(w.pods) != members {
		return fmt.Errorf("before the change, %d pods ran the container %s", len(w.pods), w.container)
	}
	return nil
}

// running returns the id of the database's container, if that runs and has not been asked to stop.
func (w *watch) running(pod *corev1.Pod) string {
	if status := kube.ContainerStatus(pod, w.container); status.State.Running != nil && !terminating(pod) {
		return status.ContainerID
	}
	return ""
}

func (w *watch) see(pod *corev1.Pod, gone bool) {
	if !isMember(pod, w.container) {
		return
	}
	was, known := w.pods[pod.UID]
	delete(w.pods, pod.UID)
	if known && w.running(was) != "" && (gone || w.running(pod) != w.running(was)) {
		s := stop{pod: pod.Name, container: w.running(was), at: time.Now()}
		for _, peer := range slices.SortedFunc(maps.Values(w.pods), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) }) {
			s.others = append(s.others, other{peer, steps.InBackground(func() (time.Time, error) {
				err := w.serves(peer)
				return time.Now(), err
			})})
		}
		w.stops = append(w.stops, s)
	}
	if !gone {
		w.pods[pod.UID] = pod
	}
}

func (w *watch) serves(pod *corev1.Pod) error {
	switch {
	case w.first[w.running(pod)] && !w.outlives:
		return nil
	case terminating(pod) || pod.Status.PodIP == "" || kube.Sabotaged(pod):
		return fmt.Errorf("%w (%s)", steps.ErrDown, kube.DescribePod(pod))
	}
	return w.ask(pod)
}

func (w *watch) judge() (stopped []string, doubt error) {
	for i, s := range w.stops {
		stopped = append(stopped, s.pod)
		var down []string
		var unknown error
		for _, o := range s.others {
			switch at, err := o.answer(); {
			case err == nil:
			case errors.Is(err, steps.ErrDown) && !stoppedBefore(w.stops[i+1:], w.running(o.pod), at):
				down = append(down, o.pod.Name+" "+err.Error())
			default:
				unknown = fmt.Errorf("whether %s served when %s stopped is not known: %w", o.pod.Name, s.pod, err)
			}
		}
		if len(s.others)-len(down) >= members-1 {
			doubt = errors.Join(doubt, unknown)
			continue
		}
		if len(s.others) < members-1 {
			down = append(down, "a member had no pod")
		}
		return stopped, sdk.Violation("two of %d members were down at once, which left only one: %s was stopped while %s",
			members, s.pod, strings.Join(down, " and "))
	}
	return stopped, doubt
}

// stoppedBefore says that an answer came too late to tell of the moment at which it was asked for.
func stoppedBefore(later []stop, container string, answered time.Time) bool {
	return slices.ContainsFunc(later, func(s stop) bool { return s.container == container && s.at.Before(answered) })
}
