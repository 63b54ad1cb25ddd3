package fault

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/fault/node"
)

const (
	agentPrefix = "assay-fault-"
)

// agent is the privileged pod through which one fault reaches its node. It opens no port: each
// action is an exec.
type agent struct {
	config   Config
	nodeName string
	request  node.Request
	pod      *corev1.Pod
}

func newAgent(config Config, t Target) *agent {
	return &agent{config: config, request: node.Request{
		ID: strings.ToLower(rand.Text()[:10]), PodUID: string(t.PodUID), ContainerID: bareID(t.ContainerID), Deadline: config.Deadline,
	}}
}

func (a *agent) manifest() *corev1.Pod {
	request, _ := json.Marshal(a.request) // No field can fail to encode.
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: agentPrefix, Namespace: a.config.Namespace, Labels: a.config.Labels, Annotations: map[string]string{annotationRequest: string(request)}},
		Spec: corev1.PodSpec{
			NodeName:                      a.nodeName,
			HostPID:                       true,
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
			// If the harness dies, the privileged container still ends.
			ActiveDeadlineSeconds: new(int64((a.config.Deadline + actionLimit).Seconds())),
			Tolerations:           []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{
				Name:            "agent",
				Image:           a.config.Image,
				Command:         []string{kube.AgentProgram, "pause"},
				SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			}},
		},
	}
}

// ensure starts the pod, or another if someone has deleted it.
func (a *agent) ensure(ctx context.Context) error {
	if a.pod != nil && a.running(ctx) == nil {
		return nil
	}
	if err := a.remove(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	pod := a.manifest()
	if err := a.config.Conn.Create(ctx, pod); err != nil {
		return fmt.Errorf("create the agent's pod: %w", err)
	}
	a.pod = pod
	return wait.Poll(ctx, "the agent on node "+a.nodeName, pollInterval, a.running)
}

func (a *agent) running(ctx context.Context) error {
	pod := &corev1.Pod{}
	if err := a.config.Conn.Get(ctx, client.ObjectKeyFromObject(a.pod), pod); err != nil {
		return err
	}
	switch {
	case pod.UID != a.pod.UID || pod.DeletionTimestamp != nil:
		return wait.Final(fmt.Errorf("the agent's pod %s was deleted", pod.Name))
	case pod.Status.Phase == corev1.PodRunning:
		return nil
	case pod.Status.Phase != corev1.PodPending:
		return wait.Final(fmt.Errorf("the agent's %s", describe(pod)))
	}
	return fmt.Errorf("its %s", describe(pod))
}

// describe says why a pod is not running.
func describe(pod *corev1.Pod) string {
	words := []string{"pod", pod.Name, "is", string(pod.Status.Phase), pod.Status.Message}
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil {
			words = append(words, waiting.Reason, waiting.Message)
		}
		if ended := status.State.Terminated; ended != nil {
			words = append(words, ended.Reason, ended.Message)
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func (a *agent) remove(ctx context.Context) error {
	if a.pod == nil {
		return nil
	}
	err := a.config.Conn.Delete(ctx, a.pod, client.Preconditions{UID: &a.pod.UID})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete the agent's pod: %w", err)
	}
	a.pod = nil
	return nil
}

// do performs one action on the node.
func (a *agent) do(ctx context.Context, action string) (node.Report, error) {
	var report node.Report
	if err := a.ensure(ctx); err != nil {
		return report, err
	}
	var stdout bytes.Buffer
	if err := a.config.Conn.Exec(ctx, a.pod.Namespace, a.pod.Name, append([]string{kube.AgentProgram}, a.request.Args(action)...), nil, &stdout); err != nil {
		return report, fmt.Errorf("on node %s: %w", a.nodeName, err)
	}
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		return report, fmt.Errorf("read the answer to %s on node %s: %w", action, a.nodeName, err)
	}
	return report, nil
}

// annotationRequest, on an agent's pod, says what its fault is aimed at.
const annotationRequest = "assay.internal/fault"

// LiftLeft ends the faults of the agents among pods, whose harness has died, and describes those that still held.
func LiftLeft(ctx context.Context, conn *kube.Conn, pods []corev1.Pod) (lifted []string, err error) {
	for _, pod := range pods {
		if pod.GenerateName != agentPrefix {
			continue
		}
		a := &agent{nodeName: pod.Spec.NodeName, pod: &pod}
		if json.Unmarshal([]byte(pod.Annotations[annotationRequest]), &a.request) != nil {
			continue
		}
		a.config = Config{Conn: conn, Namespace: pod.Namespace, Image: pod.Spec.Containers[0].Image, Labels: pod.Labels, Deadline: a.request.Deadline}
		what := fmt.Sprintf("the fault on pod %s on node %s", a.request.PodUID, a.nodeName)
		report, failed := a.do(ctx, node.Recover)
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("lifting %s, which ends by itself within %s of its start: %w", what, a.request.Deadline, failed))
			continue
		}
		if report.Holds {
			lifted = append(lifted, what+": "+report.Detail)
		}
		err = errors.Join(err, a.remove(ctx))
	}
	return lifted, err
}
