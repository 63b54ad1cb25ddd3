package standin

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

const (
	// Port is where the webhook is served.
	Port = 8443
	// CertificateAddress serves the webhook's certificate, on its pod's loopback.
	CertificateAddress = "127.0.0.1:8444"

	maxReview = 16 << 20
)

// Main runs `assay-agent stand-ins` until ctx ends. Its key never leaves the process.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("stand-ins", flag.ContinueOnError)
	host := flags.String("host", "", "the name by which the apiserver calls the webhook")
	image := flags.String("image", "", "the image of assay-agent, which the stand-ins run")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *host == "" || *image == "" {
		return errors.New("--host and --image are required")
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(*host, nil, nil)
	if err != nil {
		return fmt.Errorf("make a certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	webhook := &http.Server{
		Addr: ":" + strconv.Itoa(Port), Handler: admitter{*image}, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
	}
	defer webhook.Close()
	trust := &http.Server{
		Addr: CertificateAddress, ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(chain) }),
	}
	defer trust.Close()
	failure := make(chan error, 2)
	go func() { failure <- webhook.ListenAndServeTLS("", "") }()
	go func() { failure <- trust.ListenAndServe() }()
	select {
	case err := <-failure:
		return err
	case <-ctx.Done():
		return nil
	}
}

type admitter struct{ image string }

func (a admitter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is no AdmissionReview with a request", http.StatusBadRequest)
		return
	}
	patch, err := a.patch(review.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch),
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

type specPatch struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value *corev1.PodSpec `json:"value"`
}

func (a admitter) patch(request *admissionv1.AdmissionRequest) ([]byte, error) {
	var pod, old corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return nil, fmt.Errorf("the pod: %w", err)
	}
	spec := replace(&pod, a.image)
	if request.Operation == admissionv1.Update {
		if err := json.Unmarshal(request.OldObject.Raw, &old); err != nil {
			return nil, fmt.Errorf("the old pod: %w", err)
		}
		spec = keep(&old, &pod)
	}
	return json.Marshal([]specPatch{{"replace", "/spec", spec}})
}
