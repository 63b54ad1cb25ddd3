package standin

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/agent/admission"
)

// Main runs `assay-agent stand-ins` until ctx ends.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("stand-ins", flag.ContinueOnError)
	host := flags.String("host", "", "the name by which the apiserver calls the webhook")
	image := flags.String("image", "", "the image of assay-agent, which the stand-ins run")
	realImages := map[string]string{}
	flags.Func("real", "CONTAINER=IMAGE, for a container that is not to be a stand-in", func(value string) error {
		name, image, _ := strings.Cut(value, "=")
		realImages[name] = image
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *host == "" || *image == "" {
		return errors.New("--host and --image are required")
	}
	return admission.Serve(ctx, *host, admitter(*image, realImages))
}

func admitter(image string, realImages map[string]string) admission.Admit {
	return func(request *admissionv1.AdmissionRequest) (none admissionv1.AdmissionResponse, _ error) {
		var pod, old corev1.Pod
		if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
			return none, fmt.Errorf("the pod: %w", err)
		}
		spec := replace(&pod, image, realImages)
		if request.Operation == admissionv1.Update {
			if err := json.Unmarshal(request.OldObject.Raw, &old); err != nil {
				return none, fmt.Errorf("the old pod: %w", err)
			}
			spec = keep(&old, &pod)
		}
		return admission.Replace("/spec", spec)
	}
}
