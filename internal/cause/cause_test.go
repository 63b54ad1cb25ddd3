package cause

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/podwatch"
	"github.com/assay/assay/internal/wait"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func stamp(offset time.Duration) string { return now.Add(offset).Format(time.RFC3339Nano) + " " }

// An edit changes the state of one pod, whose container "main" is waiting to start.
type edit func(*State)

func stateWith(edits ...edit) State {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "pod", CreationTimestamp: metav1.NewTime(now.Add(-time.Minute))},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{Name: "main", Image: "img"}}},
	}
	s := State{Since: now.Add(-time.Minute), Now: now, Container: "main", FixedNodes: true, Defined: []string{"MongoDB"}, Pods: []*corev1.Pod{pod}}
	for _, e := range edits {
		e(&s)
	}
	return s
}

func operator(s *State)   { s.Operator = true }
func needsReady(s *State) { s.NeedsReady = true }
func noPods(s *State)     { s.Pods = nil }
func leaving(s *State)    { s.Pods[0].DeletionTimestamp = new(metav1.NewTime(now)) }

func inJob(s *State) {
	s.Pods[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
}

// sidecar and initial make "main" another container than the one that matters.
func sidecar(s *State) {
	s.Container, s.Pods[0].Spec.Containers = "other", []corev1.Container{{Name: "other"}, {Name: "main"}}
}

func initial(s *State) {
	s.Container, s.Pods[0].Spec = "other", corev1.PodSpec{InitContainers: []corev1.Container{{Name: "main"}}, Containers: []corev1.Container{{Name: "other"}}}
}

func crashes(n int, code int32, log string) edit {
	return func(s *State) {
		for range n {
			s.Runs = append(s.Runs, podwatch.Run{
				PodUID: "pod", Container: "main", Ended: now, LogIsWhole: true, Log: func() string { return stamp(0) + log + "\n" },
				Exit: &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Error"},
			})
		}
	}
}

func each(change func(*podwatch.Run)) edit {
	return func(s *State) {
		for i := range s.Runs {
			change(&s.Runs[i])
		}
	}
}

func running(log string) edit {
	return func(s *State) {
		s.Pods[0].Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{}
		s.Runs = append(s.Runs, podwatch.Run{PodUID: "pod", Container: "main", Log: func() string { return log }, Mentions: func(text string) bool { return strings.Contains(log, text) }})
	}
}

func waiting(reason, message string) edit {
	return func(s *State) {
		s.Pods[0].Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	}
}

func podEvent(reason, message string) edit {
	return func(s *State) {
		s.Events = append(s.Events, Event{Kind: "Pod", UID: "pod", Reason: reason, Message: message})
	}
}

func pullFails(why string) edit {
	return func(s *State) {
		waiting("ImagePullBackOff", "Back-off")(s)
		podEvent("Failed", `Failed to pull image "img": failed to resolve reference: `+why)(s)
	}
}

// creates are two Events of a controller, the first of which was seen some seconds ago.
func creates(kind, reason, message string, ago time.Duration) edit {
	return func(s *State) {
		for _, seen := range []time.Time{now.Add(-ago * time.Second), now} {
			s.Events = append(s.Events, Event{Seen: seen, Kind: kind, Name: "db", UID: "owner", Reason: reason, Message: message})
		}
	}
}

func unplaced(why string) edit {
	return func(s *State) {
		s.Pods[0].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: why}}
	}
}

func TestCauses(t *testing.T) {
	const (
		bad      = "error: bad option"
		garbled  = "exec /x: exec format error"
		insecure = `pods "db-0" is forbidden: violates PodSecurity "restricted:latest"`
		noIssuer = `no matches for kind "Issuer" in version "cert-manager.io/v1"`
		noWatch  = "ERROR if kind is a CRD, it should be installed before calling Start: " + noIssuer + "\n"
		apart    = "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules. preemption: none"
	)
	certain := func(b wait.Blame, text string) *wait.Cause { return &wait.Cause{Text: text, Blame: b, Certain: true} }
	likely := func(text string) *wait.Cause { return &wait.Cause{Text: text} }
	clusters := func(text string) *wait.Cause { return &wait.Cause{Text: text, Blame: wait.Cluster} }
	loop := crashes(3, 1, bad)

	for name, c := range map[string]struct {
		state State
		want  *wait.Cause
	}{
		"a pod that is starting": {stateWith(waiting("ContainerCreating", "")), nil},

		"an operator in a crash loop":       {stateWith(operator, loop), certain(wait.Operator, "crash loop (exit code 1): "+bad)},
		"an operator that ends at once":     {stateWith(operator, crashes(3, 0, "usage")), certain(wait.Operator, "(exit code 0): usage")},
		"a member in a crash loop":          {stateWith(loop), certain(wait.Undecided, "db-0/main is in a crash loop")},
		"an init container in a crash loop": {stateWith(initial, loop), certain(wait.Undecided, bad)},
		"an init container that is done":    {stateWith(operator, initial, crashes(1, 0, "done")), nil},
		"two crashes":                       {stateWith(crashes(2, 1, bad)), likely("has crashed")},
		"three crashes, and then up":        {stateWith(loop, running("")), nil},
		"kills by the harness":              {stateWith(operator, crashes(4, 137, ""), each(func(r *podwatch.Run) { r.Expected = true })), nil},
		"a crash after two such kills":      {stateWith(crashes(2, 137, ""), each(func(r *podwatch.Run) { r.Expected = true }), crashes(1, 1, bad)), likely(bad)},
		"kills by someone else":             {stateWith(operator, crashes(3, 137, "")), likely("its log is empty")},
		"kills for memory":                  {stateWith(loop, each(func(r *podwatch.Run) { r.Exit.Reason = "OOMKilled" })), likely("out of memory")},
		"kills by a probe":                  {stateWith(operator, loop, podEvent("Killing", "Container main failed liveness probe, will be restarted")), likely("liveness probe")},
		"a lost lease":                      {stateWith(operator, crashes(3, 1, "error: leader election lost")), likely("election")},
		"an apiserver that is away":         {stateWith(operator, crashes(3, 1, "error: dial tcp: connection refused")), likely("refused")},
		"a log that is still to come":       {stateWith(operator, loop, each(func(r *podwatch.Run) { r.LogIsWhole = false })), likely(bad)},
		"crashes after long runs":           {stateWith(loop, each(func(r *podwatch.Run) { r.Exit.FinishedAt.Time = r.Exit.StartedAt.Add(time.Minute) })), likely(bad)},
		"crashes before the wait":           {stateWith(loop, each(func(r *podwatch.Run) { r.Ended = now.Add(-time.Hour) })), likely(bad)},
		"a sidecar in a crash loop":         {stateWith(sidecar, needsReady, loop), likely(bad)},
		"a helper in a crash loop":          {stateWith(loop, func(s *State) { s.Container = "absent" }), likely(bad)},
		"a pod that is leaving":             {stateWith(loop, leaving), nil},
		"a Job that the wait is for":        {stateWith(loop, inJob, func(s *State) { s.NeedsJobs = true }), likely(bad)},
		"a file that may still come": {stateWith(crashes(3, 1, "error: tls.crt: no such file"), func(s *State) {
			s.Pods[0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{Optional: new(true)}}}}
		}), likely("tls.crt")},

		"a wrong program":      {stateWith(operator, crashes(2, 255, garbled)), certain(wait.Operator, "cannot be executed: "+garbled)},
		"no entrypoint":        {stateWith(operator, waiting("CreateContainerError", "no command specified")), certain(wait.Operator, "no command")},
		"a missing entrypoint": {stateWith(operator, crashes(2, 128, ""), startError(`during container init: exec: "/x": stat /x: no such file or directory`)), certain(wait.Operator, "stat /x")},
		"a slow runtime":       {stateWith(operator, crashes(3, 128, ""), startError("failed to create containerd task: context canceled")), likely("containerd")},
		"a missing Secret":     {stateWith(operator, waiting("CreateContainerConfigError", `secret "a" not found`)), likely(`secret "a"`)},
		"a missing volume":     {stateWith(podEvent("FailedMount", `secret "a" not found`)), likely(`secret "a"`)},
		"a volume that came":   {stateWith(podEvent("FailedMount", `secret "a" not found`), podEvent("Pulled", "")), nil},

		"no such image":             {stateWith(operator, pullFails("img: not found")), certain(wait.Cluster, "img: not found")},
		"a slow registry":           {stateWith(pullFails("i/o timeout"), pullFails("i/o timeout")), clusters("i/o timeout")},
		"a pull denied once":        {stateWith(pullFails("401 Unauthorized")), clusters("401")},
		"a pull denied twice":       {stateWith(pullFails("401 Unauthorized"), pullFails("401 Unauthorized")), certain(wait.Cluster, "401")},
		"an idle sidecar's image":   {stateWith(operator, sidecar, pullFails("not found")), likely("not found")},
		"a needed sidecar's image":  {stateWith(sidecar, needsReady, pullFails("not found")), certain(wait.Cluster, "not found")},
		"the image of some old Job": {stateWith(inJob, pullFails("not found")), nil},

		"admission":                 {stateWith(creates("StatefulSet", "FailedCreate", insecure, 9)), certain(wait.Cluster, insecure)},
		"admission of the operator": {stateWith(operator, noPods, creates("ReplicaSet", "FailedCreate", `admission webhook "a" denied the request`, 9)), certain(wait.Cluster, "webhook")},
		"admission, just now":       {stateWith(creates("StatefulSet", "FailedCreate", insecure, 2)), clusters(insecure)},
		"admission, mended":         {stateWith(creates("StatefulSet", "FailedCreate", insecure, 9), creates("StatefulSet", "SuccessfulCreate", "create Pod db-0", 0)), nil},
		"admission of some Job":     {stateWith(creates("Job", "FailedCreate", insecure, 9)), likely(insecure)},
		"a quota":                   {stateWith(creates("StatefulSet", "FailedCreate", "is forbidden: exceeded quota", 30)), likely("quota")},
		"a webhook that is down":    {stateWith(creates("StatefulSet", "FailedCreate", "failed calling webhook", 30)), likely("webhook")},

		"a crash for a kind":         {stateWith(operator, crashes(3, 1, "error: "+noIssuer)), certain(wait.Cluster, "lacks the kind Issuer of cert-manager.io/v1")},
		"a kill after such an error": {stateWith(operator, crashes(3, killed, "error: "+noIssuer)), likely("crash loop")},
		"a crash for a defined kind": {stateWith(operator, crashes(3, 1, `error: no matches for kind "MongoDB"`)), likely("MongoDB")},
		"a crash for the fence":      {stateWith(operator, crashes(3, 1, "error: "+FenceRefusal)), certain(wait.Cluster, "fence")},
		"a watch on a lacking kind":  {stateWith(operator, running(stamp(-10*time.Second)+noWatch+stamp(0)+noWatch)), certain(wait.Cluster, "lacks the kind Issuer")},
		"a kind that came late":      {stateWith(operator, running(stamp(-70*time.Second)+noWatch+stamp(-time.Minute)+noWatch)), nil},
		"an optional kind":           {stateWith(operator, running(stamp(-10*time.Second)+"ERROR "+noIssuer+"\n"+stamp(0)+"ERROR "+noIssuer)), nil},

		"too few nodes":            {stateWith(unplaced(apart)), certain(wait.Cluster, "--nodes")},
		"nodes that may be added":  {stateWith(unplaced(apart), func(s *State) { s.FixedNodes = false }), clusters("--nodes")},
		"full nodes":               {stateWith(unplaced("3 Insufficient memory")), clusters("no node has room")},
		"a claim that never comes": {stateWith(unplaced(`persistentvolumeclaim "a" not found`)), likely("cannot be scheduled")},
	} {
		got := Of(c.state)
		if got != nil && c.want != nil && assert.Contains(t, got.Text, c.want.Text, name) {
			got.Text = c.want.Text
		}
		assert.Equal(t, c.want, got, name)
	}
}

func startError(message string) edit {
	return each(func(r *podwatch.Run) { r.Exit.Reason, r.Exit.Message = "StartError", message })
}
