package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/wait"
)

// settling is how long a refusal must last: policies and their exceptions take a moment to be in force.
const settling = 8 * time.Second

var (
	// denial leaves out a quota, a missing account and a webhook that does not answer, which all pass.
	denial     = regexp.MustCompile(`violates PodSecurity|denied the request|denied request|unable to validate against any`)
	tooFew     = regexp.MustCompile(`anti-affinity|topology spread constraints`)
	noneFits   = regexp.MustCompile(`Pod's node affinity/selector|untolerated taint`)
	noRoomLeft = regexp.MustCompile(`Insufficient |Too many pods`)
)

// refusals are the pods that a controller has asked for in vain, and has not got since.
func (s State) refusals() (causes []*wait.Cause) {
	var owners []types.UID
	failures := map[types.UID][]Event{}
	for _, e := range s.Events {
		switch {
		case e.Reason == "SuccessfulCreate" && !strings.Contains(strings.ToLower(e.Message), "create claim"):
			delete(failures, e.UID)
		case e.Reason == "FailedCreate" && !e.Seen.Before(s.Since) && !strings.Contains(e.Message, "being terminated"):
			if failures[e.UID] = append(failures[e.UID], e); !slices.Contains(owners, e.UID) {
				owners = append(owners, e.UID)
			}
		}
	}
	for _, owner := range owners {
		if events := failures[owner]; len(events) > 0 {
			causes = append(causes, s.refusal(events))
		}
	}
	return causes
}

func (s State) refusal(failures []Event) *wait.Cause {
	last := failures[len(failures)-1]
	if !denial.MatchString(last.Message) {
		return &wait.Cause{Text: fmt.Sprintf("%s %s cannot create a pod: %s", last.Kind, last.Name, last.Message)}
	}
	c := &wait.Cause{Text: fmt.Sprintf("admission refuses the pods of %s %s: %s", last.Kind, last.Name, last.Message)}
	if last.Kind == "StatefulSet" || last.Kind == "Job" && s.NeedsJobs || last.Kind == "ReplicaSet" && len(s.Pods) == 0 {
		first := slices.IndexFunc(failures, func(e Event) bool { return denial.MatchString(e.Message) })
		c.Blame, c.Certain = wait.Cluster, first < len(failures)-1 && s.Now.Sub(failures[first].Seen) >= settling
	}
	return c
}

func unschedulable(pod *corev1.Pod) (why string) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			why, _, _ = strings.Cut(c.Message, " preemption: ")
		}
	}
	return why
}

// NoNodeFor says why the cluster lacks a node for a pod, or nothing. A pod that waits for its claim lacks none.
func NoNodeFor(pod *corev1.Pod) string {
	switch why := unschedulable(pod); {
	case noRoomLeft.MatchString(why):
		return fmt.Sprintf("no node has room for the pod %s: %s", pod.Name, why)
	case tooFew.MatchString(why):
		return fmt.Sprintf("the pod %s needs a node of its own, and the cluster has too few (--nodes gives the lab more): %s", pod.Name, why)
	case noneFits.MatchString(why):
		return fmt.Sprintf("no node suits the pod %s: %s", pod.Name, why)
	}
	return ""
}

func (s State) unscheduled(pod *corev1.Pod) *wait.Cause {
	why, lack := unschedulable(pod), NoNodeFor(pod)
	if why == "" {
		return nil
	}
	if lack == "" {
		return &wait.Cause{Text: fmt.Sprintf("the pod %s cannot be scheduled: %s", pod.Name, why)}
	}
	// Another scenario may give up its room, a pod that is leaving its node, and a node may lose its taint.
	mayPass := !s.FixedNodes || !tooFew.MatchString(why) || noRoomLeft.MatchString(why) || strings.Contains(why, "taint") ||
		slices.ContainsFunc(s.Pods, func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil })
	return &wait.Cause{Text: lack, Blame: wait.Cluster, Certain: !mayPass && s.Now.Sub(pod.CreationTimestamp.Time) >= settling}
}

// unmounted is never certain, since a Secret or a ConfigMap may still come.
func (s State) unmounted(pod *corev1.Pod) *wait.Cause {
	events := s.events(pod.UID, "FailedMount", "Pulling", "Pulled")
	if n := len(events); n > 0 && events[n-1].Reason == "FailedMount" && pod.Status.Phase == corev1.PodPending {
		return &wait.Cause{Text: fmt.Sprintf("the pod %s lacks a volume: %s", pod.Name, events[n-1].Message)}
	}
	return nil
}
