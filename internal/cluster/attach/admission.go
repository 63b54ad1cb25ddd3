package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

// writePolicy is an admission policy that limits the writes of the service accounts of the run's namespaces. The operator gets the
// cluster-wide rights that it ships with, and only its own good behaviour, which is in question, would
// otherwise keep it from other people's databases.
type writePolicy struct {
	conn *kube.Conn
	// home is the run's own namespace. What is older than it was there before.
	home *corev1.Namespace

	mu         sync.Mutex
	policy     *admissionv1.ValidatingAdmissionPolicy
	namespaces []string
}

func (w *writePolicy) create(ctx context.Context, labels map[string]string) error {
	w.policy = &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: w.home.Name, Labels: labels}, Spec: w.spec(nil)}
	if err := w.conn.Create(ctx, w.policy); err != nil {
		return err
	}
	return w.conn.Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: w.home.Name, Labels: labels},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: w.policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
}

// spec leaves home open, so that an operator which is not confined shows on the decoy. There it refuses
// only a ConfigMap that is named after a confined namespace, which is the control. A new webhook or
// APIService is refused since it would meet other people's requests.
func (w *writePolicy) spec(namespaces []string) admissionv1.ValidatingAdmissionPolicySpec {
	list, _ := json.Marshal(append([]string{w.home.Name + ".none"}, namespaces...)) // CEL cannot type an empty list
	fill := strings.NewReplacer("CONFINED", string(list), "HOME", `"`+w.home.Name+`"`, "BEGAN", `"`+w.home.CreationTimestamp.UTC().Format(time.RFC3339)+`"`).Replace
	return admissionv1.ValidatingAdmissionPolicySpec{
		// Every write in the cluster meets this policy, so an error in it must not refuse them.
		FailurePolicy: new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
		}}}},
		MatchConditions: []admissionv1.MatchCondition{{Name: "confined", Expression: fill(
			`request.userInfo.username.startsWith("system:serviceaccount:") && request.userInfo.username.split(":")[2] in CONFINED ||
has(request.namespace) && request.namespace == HOME && has(request.name) && request.name in CONFINED`)}},
		Validations: []admissionv1.Validation{{Message: kube.PolicyRefusal, Reason: new(metav1.StatusReasonForbidden), Expression: fill(
			`has(request.namespace) && request.namespace != "" ?
request.namespace in CONFINED || request.namespace == HOME && !(has(request.name) && request.name in CONFINED) :
oldObject == null ? !(request.resource.group in ["admissionregistration.k8s.io", "apiregistration.k8s.io"]) :
timestamp(oldObject.metadata.creationTimestamp) >= timestamp(BEGAN)`)}},
	}
}

// confine returns once the apiserver enforces the policy for a new namespace.
func (w *writePolicy) confine(ctx context.Context, namespace string) error {
	if err := w.add(ctx, namespace); err != nil {
		return fmt.Errorf("adding it to the admission policy: %w", err)
	}
	return await(ctx, "the admission policy "+w.home.Name+" to be enforced", requestTimeout, func(ctx context.Context) error {
		err := w.conn.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.home.Name, Name: namespace}}, client.DryRunAll)
		switch {
		case err == nil:
			return errors.New("it let through a write that it must refuse")
		case strings.Contains(err.Error(), kube.PolicyRefusal):
			return nil
		}
		return err
	})
}

func (w *writePolicy) add(ctx context.Context, namespace string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.namespaces, namespace) {
		return nil
	}
	namespaces, policy := append(slices.Clone(w.namespaces), namespace), w.policy.DeepCopy()
	policy.Spec = w.spec(namespaces)
	if err := w.conn.Patch(ctx, policy, client.MergeFrom(w.policy)); err != nil {
		return err
	}
	w.namespaces, w.policy = namespaces, policy
	return nil
}

func (w *writePolicy) confines(namespace string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.namespaces, namespace)
}
