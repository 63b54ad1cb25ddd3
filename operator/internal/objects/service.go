package objects

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/member"
	"github.com/assay/assay/operator/internal/replset"
)

// Service gives each member its DNS name.
func Service(db *v1alpha1.MongoDB) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: Meta(db, db.Name),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  MemberLabels(db),
			// A pod becomes ready by joining the set, for which its peers must find it.
			PublishNotReadyAddresses: true,
			Ports: []corev1.ServicePort{
				{Name: "mongodb", Protocol: corev1.ProtocolTCP, Port: replset.Port, TargetPort: intstr.FromInt32(replset.Port)},
				{Name: "metrics", Protocol: corev1.ProtocolTCP, Port: member.HTTPPort, TargetPort: intstr.FromInt32(member.HTTPPort)},
			},
		},
	}
}

// DisruptionBudget lets one member be evicted at a time. That includes a lone
// member, which would otherwise block the draining of its node for ever.
func DisruptionBudget(db *v1alpha1.MongoDB) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: Meta(db, db.Name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: new(intstr.FromInt32(1)),
			Selector:       &metav1.LabelSelector{MatchLabels: MemberLabels(db)},
		},
	}
}
