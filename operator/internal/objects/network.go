package objects

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/member"
	"github.com/assay/assay/operator/internal/replset"
)

// MembersPolicy shuts db's members to all but each other, the operator, its jobs
// and, on the metrics port, scrapers. Each binding adds a policy of its own.
func MembersPolicy(db *v1alpha1.MongoDB, operatorNamespace string) *networkingv1.NetworkPolicy {
	home := labelled(corev1.LabelMetadataName, operatorNamespace)
	jobs, scrapers := labelled(v1alpha1.ClientOfLabel, string(db.UID)), labelled(v1alpha1.ScraperLabel, "true")
	return &networkingv1.NetworkPolicy{
		ObjectMeta: Meta(db, db.Name+"-members"),
		Spec: admitting(db,
			onPort(replset.Port,
				networkingv1.NetworkPolicyPeer{PodSelector: labelled(v1alpha1.OwnerUIDLabel, string(db.UID))},
				networkingv1.NetworkPolicyPeer{PodSelector: labelled(NameLabel, Manager), NamespaceSelector: home},
				networkingv1.NetworkPolicyPeer{PodSelector: jobs},
				networkingv1.NetworkPolicyPeer{PodSelector: jobs, NamespaceSelector: home},
			),
			onPort(member.HTTPPort,
				networkingv1.NetworkPolicyPeer{PodSelector: scrapers},
				networkingv1.NetworkPolicyPeer{NamespaceSelector: scrapers},
			),
		),
	}
}

func admitting(db *v1alpha1.MongoDB, rules ...networkingv1.NetworkPolicyIngressRule) networkingv1.NetworkPolicySpec {
	return networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: MemberLabels(db)},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress:     rules,
	}
}

func onPort(port int32, from ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
	return networkingv1.NetworkPolicyIngressRule{
		From:  from,
		Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))}},
	}
}

func labelled(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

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
