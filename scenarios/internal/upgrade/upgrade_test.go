package upgrade

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func named(pods string) (list []sdk.Member) {
	for pod := range strings.FieldsSeq(pods) {
		list = append(list, sdk.Member{Pod: pod})
	}
	return list
}

// seen plays events such as "a ready 2", which is a pod, its state and its container.
func seen(events string, answer error) *restarts {
	r := &restarts{container: "db", pods: map[string]podState{}, serves: func(*corev1.Pod) error { return answer }, stop: func() error { return nil }}
	for event := range strings.SplitSeq("a ready 1, b ready 1, c ready 1, "+events, ",") {
		words := strings.Fields(event)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: words[0]}}
		status := corev1.ContainerStatus{Name: "db", ContainerID: words[2], State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
		switch words[1] {
		case "ready":
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		case "terminating":
			pod.DeletionTimestamp = &metav1.Time{}
		case "exited":
			status.State.Running = nil
		}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
		r.see(pod, false)
	}
	return r
}

func TestMembersRestartOneAtATime(t *testing.T) {
	for name, tc := range map[string]struct {
		events, after string
		answer        error
		want          evidence.Verdict
	}{
		"in turn":                {"a terminating 1, a unready 2, a ready 2, b terminating 1, b ready 2", "a b c", steps.ErrDown, evidence.Pass},
		"together":               {"a terminating 1, b terminating 1", "a b c", nil, evidence.Fail},
		"together, in place":     {"a exited 1, b unready 2", "a b c", steps.ErrDown, evidence.Fail},
		"before it serves":       {"a terminating 1, a unready 2, b terminating 1", "a b c", steps.ErrDown, evidence.Fail},
		"before its probe":       {"a terminating 1, a unready 2, b terminating 1", "a b c", nil, evidence.Pass},
		"no answer":              {"a terminating 1, a unready 2, b terminating 1", "a b c", errors.New("timeout"), evidence.Inconclusive},
		"beside a missed probe":  {"a unready 1, b terminating 1", "a b c", steps.ErrDown, evidence.Pass},
		"two of five":            {"d ready 1, e ready 1, a terminating 1, b terminating 1", "a b c d e", steps.ErrDown, evidence.Fail},
		"while one is added":     {"d unready 1, a terminating 1", "a b c d e", steps.ErrDown, evidence.Pass},
		"under new names":        {"a terminating 1, d ready 1, b terminating 1, e ready 1", "c d e", steps.ErrDown, evidence.Pass},
		"new names, together":    {"a terminating 1, b terminating 1, d ready 1, e ready 1", "c d e", steps.ErrDown, evidence.Fail},
		"another database's pod": {"x ready 1, x terminating 1, a terminating 1", "a b c", steps.ErrDown, evidence.Pass},
	} {
		_, err := seen(tc.events, tc.answer).judge(named("a b c"), named(tc.after))
		assert.Equal(t, tc.want, scenariotest.VerdictOf(t, err), "%s: %v", name, err)
	}

	blind := seen("a ready 1", nil)
	blind.stop = func() error { return errors.New("the watch broke") }
	_, err := blind.judge(named("a b c"), named("a b c"))
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
}

func TestWhoIsBlamed(t *testing.T) {
	invalid := fmt.Errorf("operation scale: %w", apierrors.NewInvalid(schema.GroupKind{Kind: "DB"}, "db", nil))
	for want, errs := range map[evidence.Verdict][]error{
		evidence.Pass: {judgeOldClient(nil), ofPrevious("", nil)},
		evidence.Fail: {
			judgeOldClient(&engine.Refusal{Reason: engine.LoginRefused, Err: errors.New("no")}),
			judgeOldClient(&engine.Refusal{Reason: engine.Forbidden, Err: errors.New("no")}),
			judgeOldClient(&tls.CertificateVerificationError{Err: errors.New("unknown authority")}),
			blameResource(invalid),
		},
		evidence.Inconclusive: {
			judgeOldClient(errors.New("EOF")), blameResource(errors.New("EOF")),
			ofPrevious("", &sdk.Stall{}), ofPrevious("", &sdk.Refusal{}), ofPrevious("", sdk.Violation("lost")),
		},
		evidence.Skipped: {ofPrevious("", errors.ErrUnsupported)},
	} {
		for _, err := range errs {
			assert.Equal(t, want, scenariotest.VerdictOf(t, err), err)
		}
	}
}
