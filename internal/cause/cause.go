// Package cause works out, from what was seen of some pods, why they do not run and whether waiting can
// help. It calls a cause certain only when no operator that is merely slow, unlucky or under a fault
// could show it.
package cause

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/podwatch"
	"github.com/assay/assay/internal/wait"
)

// State is what was seen of an operator, or of one database.
type State struct {
	// Since is when the wait began. A refusal or a crash from before then may have been mended.
	Since, Now time.Time
	// Operator says that the pods are the operator's own.
	Operator bool
	// Container is the operator's or the database's. If it is empty, a pod's only container is.
	Container string
	// NeedsReady says that the pods are of no use until all their containers run.
	NeedsReady bool
	// NeedsJobs says that the wait is for the work of a Job.
	NeedsJobs bool
	// FixedNodes says that no node can be added to the cluster.
	FixedNodes bool
	// Defined are the kinds that the harness has installed.
	Defined []string

	Pods []*corev1.Pod
	// Runs and Events are in the order in which they were seen.
	Runs   []podwatch.Run
	Events []Event
}

// Event is one occurrence of a Kubernetes Event.
type Event struct {
	Seen            time.Time
	Kind, Name      string
	UID             types.UID
	Reason, Message string
}

// Of returns the weightiest cause that a state shows, or nil.
func Of(s State) *wait.Cause {
	causes := s.refusals()
	for _, pod := range s.Pods {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || ofJob(pod) && !s.needs(pod) {
			continue
		}
		for _, c := range s.ofPod(pod) {
			if !s.needs(pod) {
				c = Doubted(c)
			}
			causes = append(causes, c)
		}
	}
	return Weightiest(causes...)
}

// Weightiest prefers a certain cause, then one with someone to blame, then the first. Any may be nil.
func Weightiest(causes ...*wait.Cause) *wait.Cause {
	weight := func(c *wait.Cause) int {
		switch {
		case c == nil:
			return 0
		case c.Certain:
			return 3
		case c.Blame != wait.Undecided:
			return 2
		}
		return 1
	}
	return slices.MaxFunc(append(causes, nil), func(a, b *wait.Cause) int { return cmp.Compare(weight(a), weight(b)) })
}

// Doubted makes a cause, which may be nil, one that is named but decides nothing.
func Doubted(c *wait.Cause) *wait.Cause {
	if c == nil {
		return nil
	}
	return &wait.Cause{Text: c.Text}
}

func ofJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "Job"
}

// needs tells a member from a helper, without which the wait may still end.
func (s State) needs(pod *corev1.Pod) bool {
	if ofJob(pod) {
		// The Job may have been made between the request and the wait.
		return s.NeedsJobs && pod.CreationTimestamp.After(s.Since.Add(-settling))
	}
	return s.Container == "" || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == s.Container })
}

func (s State) ofPod(pod *corev1.Pod) []*wait.Cause {
	causes := []*wait.Cause{s.unscheduled(pod), s.unmounted(pod)}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		c := container{State: s, pod: pod, status: status}
		for _, r := range s.Runs {
			if r.PodUID == pod.UID && r.Container == status.Name {
				c.runs = append(c.runs, r)
			}
		}
		causes = append(causes, c.cause())
	}
	return causes
}

// events returns those about one object.
func (s State) events(of types.UID, reasons ...string) (events []Event) {
	for _, e := range s.Events {
		if e.UID == of && slices.Contains(reasons, e.Reason) {
			events = append(events, e)
		}
	}
	return events
}

// fault is whom to blame for what is wrong with a pod itself. A member may be a victim of its host.
func (s State) fault() wait.Blame {
	if s.Operator {
		return wait.Operator
	}
	return wait.Undecided
}
