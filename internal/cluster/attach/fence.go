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
	"github.com/assay/assay/internal/fixture"
)

// fence is an admission policy over the service accounts of the run's namespaces. The operator gets the
// cluster-wide rights that it ships with, and only its own good behaviour, which is in question, would
// otherwise keep it from other people's databases.
type fence struct {
	conn *kube.Conn
	// home is the run's own namespace. What is older than it was there before.
	home *corev1.Namespace

	mu         sync.Mutex
	policy     *admissionv1.ValidatingAdmissionPolicy
	namespaces []string
}

func (f *fence) raise(ctx context.Context, labels map[string]string) error {
	f.policy = &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: f.home.Name, Labels: labels}, Spec: f.spec(nil)}
	if err := f.conn.Create(ctx, f.policy); err != nil {
		return err
	}
	return f.conn.Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: f.home.Name, Labels: labels},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: f.policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
}

// spec leaves home open, so that an operator which is not confined shows on the decoy. There it refuses
// only a ConfigMap that is named after a fenced namespace, which is the control. A new webhook or
// APIService is refused since it would meet other people's requests.
func (f *fence) spec(namespaces []string) admissionv1.ValidatingAdmissionPolicySpec {
	list, _ := json.Marshal(append([]string{f.home.Name + ".none"}, namespaces...)) // CEL cannot type an empty list
	fill := strings.NewReplacer("FENCED", string(list), "HOME", `"`+f.home.Name+`"`, "BEGAN", `"`+f.home.CreationTimestamp.UTC().Format(time.RFC3339)+`"`).Replace
	return admissionv1.ValidatingAdmissionPolicySpec{
		// Every write in the cluster meets this policy, so an error in it must not refuse them.
		FailurePolicy: new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
		}}}},
		MatchConditions: []admissionv1.MatchCondition{{Name: "fenced", Expression: fill(
			`request.userInfo.username.startsWith("system:serviceaccount:") && request.userInfo.username.split(":")[2] in FENCED ||
has(request.namespace) && request.namespace == HOME && has(request.name) && request.name in FENCED`)}},
		Validations: []admissionv1.Validation{{Message: fixture.FenceRefusal, Reason: new(metav1.StatusReasonForbidden), Expression: fill(
			`has(request.namespace) && request.namespace != "" ?
request.namespace in FENCED || request.namespace == HOME && !(has(request.name) && request.name in FENCED) :
oldObject == null ? !(request.resource.group in ["admissionregistration.k8s.io", "apiregistration.k8s.io"]) :
timestamp(oldObject.metadata.creationTimestamp) >= timestamp(BEGAN)`)}},
	}
}

// enclose returns once the apiserver enforces the policy for a new namespace.
func (f *fence) enclose(ctx context.Context, namespace string) error {
	if err := f.add(ctx, namespace); err != nil {
		return fmt.Errorf("fencing it: %w", err)
	}
	return await(ctx, "the admission policy "+f.home.Name+" to be enforced", requestTimeout, func(ctx context.Context) error {
		err := f.conn.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.home.Name, Name: namespace}}, client.DryRunAll)
		switch {
		case err == nil:
			return errors.New("it let through a write that it must refuse")
		case strings.Contains(err.Error(), fixture.FenceRefusal):
			return nil
		}
		return err
	})
}

func (f *fence) add(ctx context.Context, namespace string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.Contains(f.namespaces, namespace) {
		return nil
	}
	namespaces, policy := append(slices.Clone(f.namespaces), namespace), f.policy.DeepCopy()
	policy.Spec = f.spec(namespaces)
	if err := f.conn.Patch(ctx, policy, client.MergeFrom(f.policy)); err != nil {
		return err
	}
	f.namespaces, f.policy = namespaces, policy
	return nil
}

func (f *fence) encloses(namespace string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Contains(f.namespaces, namespace)
}
