package objects

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/member"
	"github.com/assay/assay/operator/internal/replset"
)

// TemplateAnnotation is on each pod, and identifies the template that it was made from.
const TemplateAnnotation = "db.assay.internal/template"

const (
	dataVolume = "data"
	nonRoot    = int64(65532)
)

// StatefulSet runs the members. Its replicas are left for the caller to decide.
func StatefulSet(db *v1alpha1.MongoDB, helperImage string) (*appsv1.StatefulSet, error) {
	size, err := resource.ParseQuantity(db.Spec.Storage.Size)
	if err != nil {
		return nil, fmt.Errorf("spec.storage.size: %w", err)
	}
	pod := podSpec(db, helperImage, size)
	encoded, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(encoded)

	set := &appsv1.StatefulSet{
		ObjectMeta: Meta(db, db.Name),
		Spec: appsv1.StatefulSetSpec{
			ServiceName:         db.Name,
			Selector:            &metav1.LabelSelector{MatchLabels: MemberLabels(db)},
			PodManagementPolicy: appsv1.ParallelPodManagement,
			// Only the operator knows which member can be spared.
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      MemberLabels(db),
					Annotations: map[string]string{TemplateAnnotation: hex.EncodeToString(hash[:8])},
				},
				Spec: pod,
			},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claimTemplate(db, size)},
		},
	}
	set.Labels = MemberLabels(db)
	return set, nil
}

// claimTemplate names its owner by label only. An owner reference would let the
// garbage collector delete data, past both the policy and the guard.
func claimTemplate(db *v1alpha1.MongoDB, size resource.Quantity) corev1.PersistentVolumeClaim {
	return corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: dataVolume, Labels: MemberLabels(db)},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: db.Spec.Storage.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
}

func podSpec(db *v1alpha1.MongoDB, helperImage string, size resource.Quantity) corev1.PodSpec {
	secret := func(role SecretRole) corev1.Volume { return SecretVolume(string(role), SecretName(db, role)) }
	return corev1.PodSpec{
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		ImagePullSecrets:              db.Spec.ImagePullSecrets,
		TerminationGracePeriodSeconds: new(int64(60)),
		SecurityContext:               PodSecurity(),
		TopologySpreadConstraints:     []corev1.TopologySpreadConstraint{spread(db, corev1.LabelHostname)},
		InitContainers:                []corev1.Container{HelperContainer(helperImage, db.Spec.Resources)},
		Containers:                    []corev1.Container{mongodContainer(db, size)},
		Volumes: []corev1.Volume{
			{Name: "helper", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
			secret(MemberTLSSecret), SecretVolume(string(KeyfileSecret), SecretName(db, MemberKeyfileSecret)), secret(MonitorSecret),
		},
	}
}

// mongodContainer has no liveness probe: restarting a member that is slow, or
// recovering, only makes it slower.
func mongodContainer(db *v1alpha1.MongoDB, size resource.Quantity) corev1.Container {
	return corev1.Container{
		Name:            "mongod",
		Image:           db.Spec.Image,
		Command:         []string{member.HelperPath, "member"},
		Args:            mongodArgs(db, size),
		Resources:       db.Spec.Resources,
		SecurityContext: ContainerSecurity(),
		Ports: []corev1.ContainerPort{
			{Name: "mongodb", ContainerPort: replset.Port},
			{Name: "metrics", ContainerPort: member.HTTPPort},
		},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: member.ReadyPath, Port: intstr.FromInt32(member.HTTPPort)}},
			PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 3,
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: dataVolume, MountPath: member.DataDir},
			{Name: "run", MountPath: member.RunDir},
			{Name: "helper", MountPath: member.HelperDir, ReadOnly: true},
			{Name: string(MemberTLSSecret), MountPath: member.TLSDir, ReadOnly: true},
			{Name: string(KeyfileSecret), MountPath: member.KeyfileDir, ReadOnly: true},
			{Name: string(MonitorSecret), MountPath: member.MonitorDir, ReadOnly: true},
		},
	}
}

// spread is a preference, so that a cluster with fewer nodes than members still runs them.
func spread(db *v1alpha1.MongoDB, key string) corev1.TopologySpreadConstraint {
	return corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: MemberLabels(db)},
	}
}

// HelperContainer copies the operator's program into the pod's volume "helper".
func HelperContainer(image string, resources corev1.ResourceRequirements) corev1.Container {
	return corev1.Container{
		Name: "helper", Image: image, Args: []string{"install-helper", member.HelperPath},
		Resources: resources, SecurityContext: ContainerSecurity(),
		VolumeMounts: []corev1.VolumeMount{{Name: "helper", MountPath: member.HelperDir}},
	}
}

// SecretVolume is readable by the pod's group alone.
func SecretVolume(name, secret string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: new(int32(0o440))},
	}}
}

// PodSecurity meets the restricted pod security level, with ContainerSecurity.
func PodSecurity() *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(nonRoot), RunAsGroup: new(nonRoot), FSGroup: new(nonRoot),
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// ContainerSecurity is the security context of every container that the operator runs.
func ContainerSecurity() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}
