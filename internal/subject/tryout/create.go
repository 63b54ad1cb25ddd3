package tryout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// idle is how long done is given once all pods are ready, and idleAgain the same for a database that has long been up.
	idle      = 45 * time.Second
	idleAgain = 3 * time.Second
	// readyTimeout is how long the pods are given if done has not waited for them.
	readyTimeout = 3 * time.Minute

	hintEarly = "make done wait for the operator's word on this very request, such as self.status.observedGeneration == self.metadata.generation, " +
		"and for the members, such as readyPods == members"
)

// create makes the database, unless an earlier try has. It says whether there are pods to test the fields on.
func (t *tryout) create(ctx context.Context) (running, done bool) {
	t.fresh = len(t.databasePods()) == 0
	if !t.fresh && t.unchanged(sdk.OpCreate) {
		return true, true
	}
	t.Step("create a database")
	patience := idleAgain
	if t.fresh {
		patience = idle
	}
	if done = t.do(ctx, sdk.OpCreate, t.database, patience); done {
		if done = t.notEarly(ctx, sdk.OpCreate, t.database); !done {
			// Only a new database can show whether a changed expression still holds too soon.
			t.memory.MadeOf = ""
		}
	}
	t.remember(sdk.OpCreate)
	return slices.ContainsFunc(t.databasePods(), started), done
}

// notEarly is for an operation that has just been seen done. If that was too soon, it waits for the pods.
func (t *tryout) notEarly(ctx context.Context, operation string, args sdk.Args) bool {
	enough := func(state string, is func(*corev1.Pod) bool) func(context.Context) error {
		return func(context.Context) error {
			if n := len(slices.DeleteFunc(t.databasePods(), func(pod *corev1.Pod) bool { return !is(pod) })); n < args.Members {
				return fmt.Errorf("%d of %d pods %s", n, args.Members, state)
			}
			return nil
		}
	}
	// The watch on the pods may be a moment behind the operator's.
	if stall, early := errors.AsType[*sdk.Stall](sdk.Await(ctx, "the pods", time.Second, enough("had started", started))); early {
		t.judge(ctx, field(operation), "", errors.New("done held when "+stall.Last), func() string { return hintEarly })
		// A pod that has only started would make right fields look wrong. If none gets ready, the fields show why.
		_ = sdk.Await(ctx, "the pods to be ready", readyTimeout, enough("were ready", kube.PodReady))
		return false
	}
	return true
}

func started(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }

// databasePods are those in the databases' namespace that are not the harness's or the operator's own.
func (t *tryout) databasePods() []*corev1.Pod {
	return slices.DeleteFunc(t.Sandbox.Pods(t.Namespace()), func(pod *corev1.Pod) bool { return pod.Labels[kube.LabelRole] != "" })
}
