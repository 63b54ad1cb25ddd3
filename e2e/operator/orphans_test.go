//go:build e2e

package operator_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

const assayProgram = "../../bin/assay"

// TestOrphans strips a running database of its finalizer, and follows the runbook.
func TestOrphans(t *testing.T) {
	t.Parallel()
	archive, err := os.Create(filepath.Join(t.TempDir(), "assay.tar"))
	require.NoError(t, err)
	_, err = image.WriteOperatorArchive(t.Context(), assayProgram, archive)
	require.NoError(t, errors.Join(err, archive.Close()))
	s := backupStage{stage: stageFor(t, scenarios.Scenario{}, func(p *subject.Subject) { p.Images["assay"] = archive.Name() })}
	s.store, err = s.StartS3(t.Context())
	require.NoError(t, err)
	args := s.args("lost")
	args.DeleteBackups = true
	s.create(args)
	s.bucket, err = s.OpenBucket(t.Context(), s.store)
	require.NoError(t, err)
	s.setStore(s.store)
	s.startBackup("b", "lost")
	s.awaitBackup("b", "Reconciled")
	cron := s.installCronJob()

	code, log := s.runOnce(cron, "alive")
	require.Zero(t, code, log)
	require.Contains(t, log, "0 orphaned, 0 retained, 0 foreign, 0 unmarked; stores read: "+s.store.Endpoint)

	s.strip(s.await("lost", ready))
	until(s.stage, s.Namespace(), &v1alpha1.MongoDBBackupList{}, func(all map[string]*v1alpha1.MongoDBBackup) bool {
		return meta.IsStatusConditionTrue(all["b"].Status.Conditions, v1alpha1.ConditionOrphaned)
	})
	metrics := "http://" + s.pods(s.Companion(), client.MatchingLabels{"assay.internal/role": "operator"})[0].Status.PodIP + ":8080/metrics"
	series := `assay_backup_orphaned{database="lost",name="b",namespace="` + s.Namespace() + `"} 1`
	require.Eventually(t, func() bool { return strings.Contains(s.get(metrics), series) }, patience, tick)

	code, log = s.runOnce(cron, "found")
	require.EqualValues(t, 1, code, log)
	require.Regexp(t, `(?s)^Orphaned.*\nclaim/\S+/data-lost-0@.*volume pvc-.*\nbackup/\S+/b@.*\nprefix/backups/\S+/lost-.*\n3 orphaned, 0 retained`, log)

	reclaim := []string{"--reclaim", "--yes", "--min-age", "0"}
	code, log = s.runOnce(cron, "read-only", reclaim...)
	require.EqualValues(t, 3, code, log)
	require.Contains(t, log, "forbidden")
	require.Len(t, s.keys(""), 3)

	// From outside the cluster the store is out of reach, so this run is given a namespace that has none.
	log = s.fromOutside(append(reclaim, "--operator-namespace", s.Namespace())...)
	require.Regexp(t, `(?s)^reclaimed claim/\S+/data-lost-0@.*its store backups was not read.*0 orphaned, 1 retained`, log)
	until(s.stage, s.Namespace(), &corev1.PersistentVolumeClaimList{}, func(all map[string]*corev1.PersistentVolumeClaim) bool { return len(all) == 0 })

	s.allowReclaim()
	code, log = s.runOnce(cron, "reclaim", reclaim...)
	require.Zero(t, code, log)
	require.Empty(t, s.keys(""))
	until(s.stage, s.Namespace(), &v1alpha1.MongoDBBackupList{}, func(all map[string]*v1alpha1.MongoDBBackup) bool { return len(all) == 0 })
}

// strip deletes a database past its finalizer, and does the garbage collector's part, which may be slow to learn of a new kind.
func (s backupStage) strip(db *v1alpha1.MongoDB) {
	require.Eventually(s.t, func() bool {
		return s.merge(db, `{"metadata": {"finalizers": null}}`) == nil &&
			s.Client().Delete(s.t.Context(), db, client.Preconditions{ResourceVersion: &db.ResourceVersion}) == nil
	}, patience, tick)
	require.NoError(s.t, client.IgnoreNotFound(s.Client().Delete(s.t.Context(), &appsv1.StatefulSet{ObjectMeta: s.meta(db.Name)})))
	until(s.stage, s.Namespace(), &corev1.PodList{}, func(all map[string]*corev1.Pod) bool { return all[db.Name+"-0"] == nil })
}

// installCronJob applies the example under names of this test's own.
func (s backupStage) installCronJob() (cron batchv1.CronJob) {
	text, err := os.ReadFile("../../operator/deploy/examples/orphans-cronjob.yaml")
	require.NoError(s.t, err)
	objects, err := subject.ParseManifests([]byte(strings.NewReplacer(
		"assay-system", s.Companion(), "assay-orphans", s.Namespace(), "assay:set-this", s.Image("assay"), "  schedule:", "  suspend: true\n  schedule:",
	).Replace(string(text))))
	require.NoError(s.t, err)
	for _, o := range objects {
		require.NoError(s.t, s.Client().Create(s.t.Context(), o, client.FieldValidation(metav1.FieldValidationStrict)))
		s.t.Cleanup(func() { assert.NoError(s.t, s.Client().Delete(context.Background(), o)) })
	}
	require.NoError(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[len(objects)-1].Object, &cron))
	return cron
}

// allowReclaim adds the rights that docs/reference/orphans.md gives for --reclaim.
func (s backupStage) allowReclaim() {
	var role rbacv1.ClusterRole
	require.NoError(s.t, s.Client().Get(s.t.Context(), client.ObjectKey{Name: s.Namespace()}, &role))
	groups := []string{"", v1alpha1.GroupVersion.Group}
	role.Rules = append(role.Rules,
		rbacv1.PolicyRule{APIGroups: groups, Verbs: []string{"list"}, Resources: []string{"pods", "mongodbrestores"}},
		rbacv1.PolicyRule{APIGroups: groups, Verbs: []string{"delete"}, Resources: []string{"persistentvolumeclaims", "mongodbbackups", "mongodbbackupplans"}})
	require.NoError(s.t, s.Client().Update(s.t.Context(), &role))
}

// runOnce runs the CronJob's pod, confined to this test's namespace.
func (s backupStage) runOnce(cron batchv1.CronJob, name string, args ...string) (code int32, log string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Companion(), Name: name}, Spec: *cron.Spec.JobTemplate.Spec.Template.Spec.DeepCopy()}
	container := &pod.Spec.Containers[0]
	container.Args = append(append(container.Args, "--namespace", s.Namespace()), args...)
	require.NoError(s.t, s.Client().Create(s.t.Context(), pod))
	ended := until(s.stage, s.Companion(), &corev1.PodList{}, func(all map[string]*corev1.Pod) bool {
		return all[name].Status.Phase == corev1.PodSucceeded || all[name].Status.Phase == corev1.PodFailed
	})[name]
	said, err := connect(s.t).Clientset.CoreV1().Pods(pod.Namespace).GetLogs(name, &corev1.PodLogOptions{}).DoRaw(s.t.Context())
	require.NoError(s.t, err)
	s.t.Logf("%s:\n%s", name, said)
	return ended.Status.ContainerStatuses[0].State.Terminated.ExitCode, string(said)
}

// fromOutside runs assay orphans with the lab's kubeconfig, confined to this test's namespace. It must exit 0.
func (s backupStage) fromOutside(args ...string) string {
	l, err := lab.Open(sharedLab(s.t))
	require.NoError(s.t, err)
	defer l.Close()
	config, err := clientcmd.Load(l.Kubeconfig())
	require.NoError(s.t, err)
	file := filepath.Join(s.t.TempDir(), "kubeconfig")
	require.NoError(s.t, os.WriteFile(file, l.Kubeconfig(), 0o600))
	args = append([]string{"orphans", "--kubeconfig", file, "--context", config.CurrentContext, "--namespace", s.Namespace()}, args...)
	said, err := exec.CommandContext(s.t.Context(), assayProgram, args...).CombinedOutput()
	require.NoError(s.t, err, "%s", said)
	return string(said)
}
