package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/admission"
	"github.com/assay/assay/internal/agent/lostnode"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/host/httpcall"
)

const labelLostNode = "assay.internal/lost-node"

// lostNode is the apiserver's side of an isolation: nothing is passed on to the pod, and after the grace
// period it is not ready. The webhook that sees to both is ignored once its pod has ended, at the deadline.
type lostNode struct {
	target Target
	// server is an agent's pod without its privileges.
	server *agent
	name   string
	ca     []byte
	made   []client.Object

	// due is when the pod is to be marked. Once done is closed, marked and failure say how that went.
	due     time.Time
	stop    context.CancelFunc
	done    chan struct{}
	marked  metav1.Time
	failure error
}

func newLostNode(config Config, t Target) *lostNode {
	server := newAgent(config, t)
	return &lostNode{target: t, server: server, name: "assay-lost-node-" + server.request.ID}
}

func (l *lostNode) create(ctx context.Context, o client.Object) error {
	o.SetName(l.name)
	o.SetLabels(labels.Merge(l.server.config.Labels, labels.Set{labelLostNode: l.name}))
	if err := l.server.config.Conn.Create(ctx, o); err != nil {
		return fmt.Errorf("create %s: %w", l.name, err)
	}
	l.made = append(l.made, o)
	return nil
}

// prepare starts the webhook's server, which the apiserver does not call yet.
func (l *lostNode) prepare(ctx context.Context) error {
	config, pod := l.server.config, l.server.manifest()
	pod.ObjectMeta, pod.Spec.HostPID, pod.Spec.Tolerations = metav1.ObjectMeta{Namespace: config.Namespace}, false, nil
	container := &pod.Spec.Containers[0]
	container.Command = []string{kube.AgentProgram, "lost-node", "--host=" + l.name + "." + config.Namespace + ".svc", "--pod=" + l.target.Pod, "--uid=" + string(l.target.PodUID)}
	container.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(65532)), AllowPrivilegeEscalation: new(false)}
	// Without a request it would starve on a busy node, and be ignored.
	container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}
	if err := errors.Join(l.create(ctx, pod), l.create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{labelLostNode: l.name},
			Ports:    []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(admission.Port)}},
		},
	})); err != nil {
		return err
	}
	l.server.pod = pod
	if err := wait.Poll(ctx, "the webhook's pod", pollInterval, l.server.running); err != nil {
		return err
	}
	dialer := tunnel.NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		return config.Conn.Exec(ctx, pod.Namespace, pod.Name, []string{kube.AgentProgram, "tunnel"}, in, out)
	})
	defer dialer.Close()
	web := &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	return wait.Poll(ctx, "the webhook's certificate", pollInterval, func(ctx context.Context) (err error) {
		l.ca, err = httpcall.Request{URL: "http://" + admission.CertificateAddress}.Do(ctx, web)
		return err
	})
}

// start returns once the apiserver calls the webhook.
func (l *lostNode) start(ctx context.Context) error {
	config, home := l.server.config, &corev1.Namespace{}
	if err := config.Conn.Get(ctx, client.ObjectKey{Name: config.Namespace}, home); err != nil {
		return err
	}
	on := func(operation admissionv1.OperationType, resources ...string) admissionv1.RuleWithOperations {
		return admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{operation},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: resources},
		}
	}
	if err := l.create(ctx, &admissionv1.MutatingWebhookConfiguration{
		// If the harness dies, it goes with the namespace.
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: home.Name, UID: home.UID}}},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:         "lost-node.assay.internal",
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: home.Name, Name: l.name}, CABundle: l.ca},
			Rules: []admissionv1.RuleWithOperations{
				on(admissionv1.Update, "pods/status"), on(admissionv1.Connect, "pods/exec", "pods/attach", "pods/portforward", "pods/proxy"),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: l.target.Namespace}},
			FailurePolicy:     new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}); err != nil {
		return err
	}
	return wait.Poll(ctx, "the apiserver to call the webhook", pollInterval, l.refusesExec)
}

// refusesExec asks for a program that is not there, so that nothing runs if the request gets through.
func (l *lostNode) refusesExec(ctx context.Context) error {
	err := l.server.config.Conn.Exec(ctx, l.target.Namespace, l.target.Pod, []string{"/assay-no-such-program"}, nil, io.Discard)
	if err == nil || !strings.Contains(err.Error(), lostnode.Unreachable) {
		return errors.Join(errors.New("the apiserver still passes an exec on to the pod"), err)
	}
	return nil
}

// markAfter does what the node controller does: it changes the condition Ready, and nothing else.
func (l *lostNode) markAfter(grace time.Duration) {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	l.due, l.done = time.Now().Add(grace), make(chan struct{})
	go func() {
		defer close(l.done)
		select {
		case <-ctx.Done():
		case <-time.After(grace):
			ctx, cancel := context.WithTimeout(ctx, actionLimit)
			defer cancel()
			l.failure = wait.Poll(ctx, "the pod to be marked as not ready", pollInterval, l.mark)
		}
	}()
}

func (l *lostNode) mark(ctx context.Context) error {
	conn := l.server.config.Conn
	pod, _, err := l.target.verifyPod(ctx, conn)
	if err != nil {
		return wait.Final(err)
	}
	before := pod.DeepCopy()
	if ready := readiness(pod); ready.Status == corev1.ConditionTrue {
		ready.Status, ready.LastTransitionTime = corev1.ConditionFalse, metav1.Now()
		err = conn.Status().Patch(ctx, pod, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
	}
	l.marked = readiness(pod).LastTransitionTime
	return err
}

func readiness(pod *corev1.Pod) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return &pod.Status.Conditions[i]
		}
	}
	return &corev1.PodCondition{}
}

func (l *lostNode) confirm(ctx context.Context) (string, error) {
	if err := l.refusesExec(ctx); err != nil {
		return "", err
	}
	if left := time.Until(l.due); left > 0 {
		return fmt.Sprintf("the apiserver refuses an exec in it, and would mark it as not ready in %s", left.Round(time.Second)), nil
	}
	if <-l.done; l.failure != nil {
		return "", l.failure
	}
	pod, _, err := l.target.verifyPod(ctx, l.server.config.Conn)
	if err != nil {
		return "", err
	}
	since := l.marked.UTC().Format(time.TimeOnly)
	if ready := readiness(pod); ready.Status == corev1.ConditionTrue || !ready.LastTransitionTime.Equal(&l.marked) {
		return "", fmt.Errorf("the pod was marked as not ready at %s, but has been ready since", since)
	}
	return "the apiserver refuses an exec in it, and has shown it as not ready since " + since, nil
}

// end leaves it to the kubelet to report the pod as ready again.
func (l *lostNode) end(ctx context.Context) error {
	if l.stop != nil {
		l.stop()
		<-l.done
	}
	var errs []error
	for _, o := range slices.Backward(l.made) {
		errs = append(errs, client.IgnoreNotFound(l.server.config.Conn.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})))
	}
	return errors.Join(errs...)
}
