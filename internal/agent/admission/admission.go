// Package admission serves the agent's admission webhooks.
package admission

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/util/cert"

	"github.com/assay/assay/internal/host/httpserve"
)

const (
	// Port is where a webhook is served.
	Port = 8443
	// CertificateAddress serves the webhook's certificate, on its pod's loopback.
	CertificateAddress = "127.0.0.1:8444"

	maxReview = 16 << 20
)

// Serve runs a webhook that the apiserver calls by the name host, until ctx ends. Its key never leaves the process.
func Serve(ctx context.Context, host string, admit Admit) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		return fmt.Errorf("make a certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	webhook := &http.Server{
		Addr: ":" + strconv.Itoa(Port), Handler: admit, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
	}
	trust := &http.Server{
		Addr: CertificateAddress, ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(chain) }),
	}
	return httpserve.Run(ctx, webhook, trust)
}

// Admit answers one request. An error says that the request could not be read.
type Admit func(*admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error)

func (admit Admit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is no AdmissionReview with a request", http.StatusBadRequest)
		return
	}
	response, err := admit(review.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response.UID = review.Request.UID
	review.Request, review.Response = nil, &response
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// Replace admits a request with another value at a path of its object.
func Replace[T any](path string, value T) (admissionv1.AdmissionResponse, error) {
	patch, err := json.Marshal([]Replacement[T]{{"replace", path, value}})
	return admissionv1.AdmissionResponse{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}, err
}

// Replacement is one step of a JSON patch.
type Replacement[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}
