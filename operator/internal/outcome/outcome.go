// Package outcome turns the way in which a reconcile ended into conditions and a
// requeue, in the same way for every controller. A step returns nil to go on, Wait
// or Stall to stop with a reason, or any other error to be retried.
package outcome

import (
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
)

const (
	soon       = 10 * time.Millisecond
	minPoll    = 250 * time.Millisecond
	maxPoll    = 10 * time.Second
	stalePoll  = 10 * time.Second
	maxMessage = 1000
)

// ErrStale means that a decision rested on something that has changed since it was read.
var ErrStale = errors.New("the cached view is out of date")

// Stale reports whether err only calls for another look.
func Stale(err error) bool {
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// Pending is the end of a reconcile that has more to do.
type Pending struct {
	Reason, Message string
	// Stalled says that only someone else can end the wait.
	Stalled bool
	// Acted says that a step was just taken, so the next may be possible at once.
	Acted bool
}

func (p *Pending) Error() string { return p.Message }

// Wait stops a reconcile for something that comes about by itself.
func Wait(reason, format string, args ...any) error {
	return &Pending{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stall stops a reconcile for something that a person must mend.
func Stall(reason, format string, args ...any) error {
	return &Pending{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// Acted stops a reconcile after a step, to observe its effect.
func Acted(reason, message string) error {
	return &Pending{Reason: reason, Message: message, Acted: true}
}

// SetConditions derives Ready and Stalled from how a reconcile ended. It reports
// whether the stall, if there is one, is news.
func SetConditions(conditions *[]metav1.Condition, generation int64, err error) (newStall bool) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, ObservedGeneration: generation,
		Status: metav1.ConditionTrue, Reason: "Reconciled", Message: "the spec is in effect",
	}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Retrying", fmt.Sprintf("%.*s", maxMessage, err)
	}
	pending, isPending := errors.AsType[*Pending](err)
	if isPending {
		ready.Reason = pending.Reason
	}
	meta.SetStatusCondition(conditions, ready)
	if !isPending || !pending.Stalled {
		meta.RemoveStatusCondition(conditions, v1alpha1.ConditionStalled)
		return false
	}
	stalled := ready
	stalled.Type, stalled.Status = v1alpha1.ConditionStalled, metav1.ConditionTrue
	return meta.SetStatusCondition(conditions, stalled)
}

// Pacer chooses when to look again. MongoDB sends no events, so a wait is polled:
// quickly at first, and more slowly the longer the same wait lasts.
type Pacer struct {
	mu    sync.Mutex
	waits map[types.NamespacedName]lastWait
}

type lastWait struct {
	message string
	since   time.Time
}

// Result is the answer to controller-runtime for a reconcile of key that ended
// with err. After a success it looks again in resync, or never if that is zero.
func (p *Pacer) Result(key types.NamespacedName, err error, resync time.Duration) (reconcile.Result, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		delete(p.waits, key)
		return reconcile.Result{RequeueAfter: resync}, nil
	}
	pending, isPending := errors.AsType[*Pending](err)
	if !isPending && !Stale(err) {
		return reconcile.Result{}, err
	}
	if last := p.waits[key]; last.message == err.Error() {
		// A cache that stays behind says so itself when it catches up. Asking on would only load the apiserver.
		if errors.Is(err, ErrStale) && time.Since(last.since) > time.Second {
			return reconcile.Result{RequeueAfter: stalePoll}, nil
		}
		return reconcile.Result{RequeueAfter: min(max(time.Since(last.since)/20, minPoll), maxPoll)}, nil
	}
	if p.waits == nil {
		p.waits = map[types.NamespacedName]lastWait{}
	}
	p.waits[key] = lastWait{message: err.Error(), since: time.Now()}
	if isPending && pending.Acted {
		return reconcile.Result{RequeueAfter: soon}, nil
	}
	return reconcile.Result{RequeueAfter: minPoll}, nil
}
