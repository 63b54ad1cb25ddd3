package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/outcome"
)

type planner struct {
	*shared
	pacer outcome.Pacer
}

// planPass is one reconcile of one plan.
type planPass struct {
	*shared
	plan *v1alpha1.MongoDBBackupPlan
	history
	// wake is when the clock alone will call for another pass.
	wake time.Time
}

// Reconcile implements reconcile.Reconciler. A plan needs no finalizer: its backups outlive it.
func (r *planner) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p := &planPass{shared: r.shared, plan: &v1alpha1.MongoDBBackupPlan{}, wake: r.now().Add(time.Hour)}
	if err := r.guard.Live.Get(ctx, req.NamespacedName, p.plan); err != nil || !p.plan.DeletionTimestamp.IsZero() {
		return r.pacer.Result(req.NamespacedName, client.IgnoreNotFound(err), 0)
	}
	status, before := &p.plan.Status, p.plan.Status.DeepCopy()
	err := p.converge(ctx)
	status.ObservedGeneration = p.plan.Generation
	err = control.Report(ctx, r.guard.Client, r.events, p.plan, before, status, &status.Conditions, err)
	if endsWithEvent(err) {
		err = nil
	}
	return r.pacer.Result(req.NamespacedName, err, max(p.wake.Sub(r.now()), time.Millisecond))
}

func (p *planPass) wakeBy(t time.Time) {
	if !t.IsZero() && t.Before(p.wake) {
		p.wake = t
	}
}

func (p *planPass) converge(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	if p.plan.Spec.Suspend {
		return outcome.Wait(reasonSuspended, "spec.suspend is set")
	}
	if err := p.requestDueBackup(ctx); err != nil {
		return err
	}
	if err := p.prune(ctx); err != nil {
		return err
	}
	return p.health()
}

func (p *planPass) observe(ctx context.Context) error {
	status := &p.plan.Status
	var list v1alpha1.MongoDBBackupList
	if err := p.guard.Live.List(ctx, &list, client.InNamespace(p.plan.Namespace), client.MatchingLabels{v1alpha1.PlanLabel: string(p.plan.UID)}); err != nil {
		return err
	}
	if p.history, status.LastGoodBackup = historyOf(list.Items), ""; len(p.good) > 0 {
		status.LastGoodBackup = p.good[0].Name
	}
	switch db, err := p.findDatabase(ctx, p.plan, status.DatabaseUID); {
	case err != nil:
		return err
	case db != nil:
		status.DatabaseUID = string(db.UID)
		return nil
	case status.DatabaseUID == "":
		return outcome.Wait(reasonNoDatabase, "waiting for a MongoDB named %s", p.plan.Spec.Database)
	}
	message := fmt.Sprintf("database %s with UID %s is gone, so this plan neither takes backups nor prunes them", p.plan.Spec.Database, status.DatabaseUID)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionOrphaned, Status: metav1.ConditionTrue, ObservedGeneration: p.plan.Generation, Reason: reasonDatabaseGone, Message: message,
	})
	return outcome.Stall(reasonDatabaseGone, "%s", message)
}

// requestDueBackup asks for one backup however many times were missed, and never while another is unfinished.
// The name comes from the schedule, so a pass that is repeated asks for no second one.
func (p *planPass) requestDueBackup(ctx context.Context) error {
	last, now := p.plan.CreationTimestamp, p.now()
	if p.plan.Status.LastScheduled != nil {
		last = *p.plan.Status.LastScheduled
	}
	due, err := nextRun(p.plan.Spec.Schedule, last.Time)
	if err != nil {
		return outcome.Stall(reasonBadSchedule, "spec.schedule: %v", err)
	}
	if due.After(now) {
		p.wakeBy(due)
		return nil
	}
	if len(p.unfinished) > 0 {
		return nil
	}
	b := &v1alpha1.MongoDBBackup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.plan.Namespace, Name: p.plan.Name + "-" + due.UTC().Format("20060102-150405"),
			Labels: map[string]string{v1alpha1.PlanLabel: string(p.plan.UID)},
		},
		Spec: v1alpha1.MongoDBBackupSpec{Database: p.plan.Spec.Database},
	}
	if err := p.guard.Client.Create(ctx, b); err == nil {
		p.announce(ctx, p.plan, "Scheduled", "asked for the backup "+b.Name)
	} else if !apierrors.IsAlreadyExists(err) {
		return err
	}
	p.plan.Status.LastScheduled = new(metav1.NewTime(now))
	following, _ := nextRun(p.plan.Spec.Schedule, now) // the next pass reports an error
	p.wakeBy(following)
	return nil
}

// prune takes the store's word, and not the status's, that the last good backup is there.
func (p *planPass) prune(ctx context.Context) error {
	expired, next := p.expired(p.plan.Spec, p.now())
	p.wakeBy(next)
	if slices.ContainsFunc(expired, func(b *v1alpha1.MongoDBBackup) bool { return b.Status.Phase == v1alpha1.Completed }) {
		if _, err := p.describe(ctx, *p.good[0].Status.Location); lost(err) {
			return outcome.Stall("LastBackupLost", "not pruning, since the backup %s cannot be restored: %v", p.good[0].Name, err)
		} else if err != nil {
			return err
		}
	}
	for _, b := range expired {
		if err := p.guard.Confirm(ctx, p.plan); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(b.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.PurgeAnnotation, "true")
		if err := p.guard.Client.Patch(ctx, b, patch); err != nil {
			return err
		}
		if err := p.guard.Client.Delete(ctx, b, client.Preconditions{UID: new(b.UID), ResourceVersion: new(b.ResourceVersion)}); err != nil {
			return err
		}
		p.announce(ctx, p.plan, "Pruned", "pruned the backup "+b.Name)
	}
	return nil
}

// health keeps a plan whose backups do not succeed from looking ready.
func (p *planPass) health() error {
	troubled := p.unfinished
	if len(p.failed) > 0 && (len(p.good) == 0 || p.good[0].CreationTimestamp.Before(&p.failed[0].CreationTimestamp)) {
		troubled = append(troubled, p.failed[0])
	}
	for _, b := range troubled {
		if stalled := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
			return outcome.Stall(reasonBackupTrouble, "the backup %s: %s", b.Name, stalled.Message)
		}
	}
	return nil
}
