// Package lostnode is a webhook that makes the apiserver treat one pod as it does a pod on a lost node.
package lostnode

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/net"

	"github.com/assay/assay/internal/agent/admission"
)

// Unreachable is the answer to whatever the apiserver would have to pass on to the pod, such as an exec.
const Unreachable = "the pod's node cannot be reached"

// Main runs `assay-agent lost-node` until ctx ends.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("lost-node", flag.ContinueOnError)
	host := flags.String("host", "", "the name by which the apiserver calls the webhook")
	var lost pod
	flags.StringVar(&lost.name, "pod", "", "the name of the pod")
	flags.StringVar(&lost.uid, "uid", "", "its UID")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *host == "" || lost.name == "" || lost.uid == "" {
		return errors.New("--host, --pod and --uid are required")
	}
	return admission.Serve(ctx, *host, lost.admit)
}

type pod struct{ name, uid string }

// admit keeps a pod that is not ready so. Its kubelet, which is not really lost, would say otherwise within seconds.
func (p pod) admit(request *admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
	unchanged := admissionv1.AdmissionResponse{Allowed: true}
	// The name of a proxied request may have a scheme and a port.
	if _, name, _, _ := net.SplitSchemeNamePort(request.Name); name != p.name {
		return unchanged, nil
	}
	if request.Operation == admissionv1.Connect {
		return admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusServiceUnavailable, Message: Unreachable}}, nil
	}
	var old, updated corev1.Pod
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &old), json.Unmarshal(request.Object.Raw, &updated)); err != nil {
		return unchanged, fmt.Errorf("the pod: %w", err)
	}
	was, is := slices.IndexFunc(old.Status.Conditions, isReadiness), slices.IndexFunc(updated.Status.Conditions, isReadiness)
	if string(old.UID) != p.uid || was < 0 || is < 0 || old.Status.Conditions[was].Status == corev1.ConditionTrue {
		return unchanged, nil
	}
	return admission.Replace(fmt.Sprintf("/status/conditions/%d", is), old.Status.Conditions[was])
}

func isReadiness(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }
