package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/connect"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
	"github.com/assay/assay/operator/internal/storage"
)

// maxFailures is how many jobs may fail before their backup or restore does.
const maxFailures = 3

// An attempt is a Secret, an account and a pod of one name, made in that order and at most
// once. The Secret outlasts the account, so where there is no Secret there is nothing to revoke.
func (t *task) jobName() string {
	return fmt.Sprintf("%s-%s-%d", t.kind, t.obj.GetUID(), t.status.Attempt)
}

// currentJob returns the latest attempt's pod, or nil.
func (t *task) currentJob(ctx context.Context) (*corev1.Pod, error) {
	if t.status.Attempt == 0 {
		return nil, nil
	}
	pod := &corev1.Pod{}
	if err := t.guard.Live.Get(ctx, client.ObjectKey{Namespace: t.OwnNamespace, Name: t.jobName()}, pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

func succeeded(pod *corev1.Pod) bool { return pod != nil && pod.Status.Phase == corev1.PodSucceeded }
func failed(pod *corev1.Pod) bool    { return pod != nil && pod.Status.Phase == corev1.PodFailed }
func active(pod *corev1.Pod) bool    { return pod != nil && !succeeded(pod) && !failed(pod) }

// awaitJob says what an active pod is waiting for, if it is not running yet.
func awaitJob(pod *corev1.Pod) error {
	var why string
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			why = ": " + c.Message
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Message != "" {
			why = ": " + w.Message
		}
	}
	return outcome.Wait(reasonRunning, "waiting for pod %s/%s%s", pod.Namespace, pod.Name, why)
}

// lastFailure returns why the task must fail, if pod has failed and no other attempt is to follow.
func (t *task) lastFailure(pod *corev1.Pod) (job.Failure, bool) {
	if !failed(pod) {
		return job.Failure{}, false
	}
	f := failureOf(pod)
	return f, f.Reason != job.ReasonJobFailed || t.status.Failures+1 >= maxFailures
}

func failureOf(pod *corev1.Pod) job.Failure {
	f := job.Failure{Reason: job.ReasonJobFailed, Message: pod.Status.Message}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if end := c.State.Terminated; f.Message == "" && end != nil && end.ExitCode != 0 && json.Unmarshal([]byte(end.Message), &f) != nil {
			f.Message = fmt.Sprintf("container %s ended with exit code %d (%s) %.300s", c.Name, end.ExitCode, end.Reason, end.Message)
		}
	}
	f.Message = fmt.Sprintf("pod %s/%s: %s", pod.Namespace, pod.Name, f.Message)
	return f
}

// startJob begins the attempt after previous, which is nil or has failed. locate gives its folder.
// The attempt is recorded first, so a job that was lost is never taken for one that is yet to be made.
func (t *task) startJob(ctx context.Context, previous *corev1.Pod, store *storage.Store, m storage.Manifest, locate func(attempt int32) v1alpha1.Location) error {
	bundle, err := connect.Secret(ctx, t.guard, t.db, objects.BundleSecret)
	if err != nil {
		return err
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	if failed(previous) {
		t.status.Failures++
		t.announce(ctx, t.obj, "Retrying", failureOf(previous).Message)
	}
	t.status.Attempt++
	t.status.Phase, t.status.Location = v1alpha1.Running, new(locate(t.status.Attempt))
	if err := t.guard.Client.Status().Update(ctx, t.obj); err != nil {
		return err
	}
	account := replset.Account{Username: t.jobName(), Password: rand.Text(), Roles: []replset.Role{{Role: jobRoles[t.kind], Database: "admin"}}}
	if err := t.guard.Client.Create(ctx, t.jobSecret(account.Password, bundle[pki.CAKey])); err != nil {
		return err
	}
	if err := t.conn.Grant(ctx, account); err != nil {
		return err
	}
	pod, err := t.jobPod(store.ToolsImage, m)
	if err == nil {
		err = t.Users.Assign(ctx, pod.Namespace, &pod.Spec)
	}
	if err != nil {
		return err
	}
	if err := t.guard.Client.Create(ctx, pod); err != nil {
		return err
	}
	t.announce(ctx, t.obj, "Started", fmt.Sprintf("started pod %s/%s", pod.Namespace, pod.Name))
	return awaitJob(pod)
}

// jobRoles has root for a restore, because replaying an oplog may take any kind of write.
var jobRoles = map[job.Kind]string{job.Backup: "backup", job.Restore: "root"}

// stopJobs returns nil once no job can touch the database. It is the loss of its account
// that stops a job on a node that Kubernetes has given up on.
func (t *task) stopJobs(ctx context.Context) error {
	pod, err := t.currentJob(ctx)
	if err != nil || t.status.Attempt == 0 {
		return err
	}
	if active(pod) {
		if err := t.guard.Delete(ctx, t.obj, pod); err != nil {
			return err
		}
		return outcome.Wait("Stopping", "waiting for pod %s/%s to end", pod.Namespace, pod.Name)
	}
	secret := &corev1.Secret{}
	if err := t.guard.Live.Get(ctx, client.ObjectKey{Namespace: t.OwnNamespace, Name: t.jobName()}, secret); err != nil {
		return client.IgnoreNotFound(err)
	}
	if t.db != nil {
		if err := t.open(ctx); err != nil {
			return err
		}
		if err := t.conn.Revoke(ctx, secret.Name); err != nil {
			return err
		}
	}
	return t.guard.Delete(ctx, t.obj, secret)
}

func (t *task) removeJobs(ctx context.Context) error {
	if err := t.stopJobs(ctx); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := t.guard.Live.List(ctx, &pods, client.InNamespace(t.OwnNamespace), client.MatchingLabels{v1alpha1.OwnerUIDLabel: string(t.obj.GetUID())}); err != nil {
		return err
	}
	for i := range pods.Items {
		if err := t.guard.Delete(ctx, t.obj, &pods.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// read fills t.obj, unless it is gone, and deletes the jobs of those that had its name and lost
// their finalizer: no owner reference can reach across namespaces. The jobs are listed
// first, so one whose owner is then not found has none.
func (t *task) read(ctx context.Context, key client.ObjectKey) error {
	var pods corev1.PodList
	if err := t.guard.Client.List(ctx, &pods, client.InNamespace(t.OwnNamespace), client.MatchingLabels(jobLabels(t.kind, key))); err != nil {
		return err
	}
	if err := t.guard.Live.Get(ctx, key, t.obj); client.IgnoreNotFound(err) != nil {
		return err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if guard.Owns(t.obj, pod) || !pod.DeletionTimestamp.IsZero() {
			continue
		}
		// Both names hold the owner's UID, so neither can be a namesake's.
		secret := &corev1.Secret{}
		secret.Namespace, secret.Name = pod.Namespace, pod.Name
		if err := errors.Join(client.IgnoreNotFound(t.guard.Client.Delete(ctx, secret)), client.IgnoreNotFound(t.guard.Client.Delete(ctx, pod))); err != nil {
			return err
		}
	}
	return nil
}
