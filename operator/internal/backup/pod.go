package backup

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/member"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
	"github.com/assay/assay/operator/internal/storage"
)

// These name the backup or restore that a job is for.
const (
	forNamespaceLabel = "db.assay.internal/for-namespace"
	forNameLabel      = "db.assay.internal/for-name"
)

func jobLabels(kind job.Kind, owner client.ObjectKey) map[string]string {
	return map[string]string{
		objects.ManagedByLabel: objects.Manager, objects.ComponentLabel: string(kind),
		forNamespaceLabel: owner.Namespace, forNameLabel: owner.Name,
	}
}

func (t *task) jobMeta() metav1.ObjectMeta {
	labels := jobLabels(t.kind, client.ObjectKeyFromObject(t.obj))
	labels[v1alpha1.OwnerUIDLabel], labels[v1alpha1.ClientOfLabel] = string(t.obj.GetUID()), string(t.db.UID)
	return metav1.ObjectMeta{Namespace: t.OwnNamespace, Name: t.jobName(), Labels: labels}
}

func (t *task) jobSecret(password string, ca []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: t.jobMeta(), Immutable: new(true), Data: map[string][]byte{
		replset.PasswordKey: []byte(password), pki.CAKey: ca, job.ToolsConfigKey: fmt.Appendf(nil, "password: %q\n", password),
	}}
}

// jobPod is a bare pod, since the controller of a Job may run two at once.
func (t *task) jobPod(toolsImage string, m storage.Manifest) (*corev1.Pod, error) {
	spec := job.Spec{Kind: t.kind, ReplicaSet: t.db.Name, Username: t.jobName(), Folder: t.status.Location.Path, Manifest: m}
	for _, host := range objects.Hosts(t.db, t.ClusterDomain, int(t.db.Status.Members)) {
		spec.Hosts = append(spec.Hosts, replset.Address(host))
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	settings := t.db.Spec.Backup
	pod := &corev1.Pod{ObjectMeta: t.jobMeta(), Spec: corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              objects.PodSecurity(),
		InitContainers:               []corev1.Container{objects.HelperContainer(t.HelperImage, settings.Resources)},
		Containers: []corev1.Container{{
			Name: string(t.kind), Image: toolsImage, Command: []string{member.HelperPath, "job"}, Args: []string{string(encoded)},
			Resources: settings.Resources, SecurityContext: objects.ContainerSecurity(),
			TerminationMessagePath: job.ResultPath,
			VolumeMounts: []corev1.VolumeMount{
				{Name: "helper", MountPath: member.HelperDir, ReadOnly: true},
				{Name: "store", MountPath: job.StoreDir, ReadOnly: true},
				{Name: "access", MountPath: job.AccessDir, ReadOnly: true},
			},
		}},
		Volumes: []corev1.Volume{
			{Name: "helper", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			objects.SecretVolume("store", t.status.Location.Store), objects.SecretVolume("access", t.jobName()),
		},
	}}
	if settings.Timeout != nil {
		pod.Spec.ActiveDeadlineSeconds = new(int64(settings.Timeout.Seconds()))
	}
	return pod, nil
}
