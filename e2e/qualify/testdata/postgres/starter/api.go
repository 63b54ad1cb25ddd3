package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

// api asks the apiserver without client-go, which would make the image several times as large.
type api struct {
	client           *http.Client
	namespace, token string
}

func inCluster() (*api, error) {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	ca, caErr := os.ReadFile(account + "ca.crt")
	token, tokenErr := os.ReadFile(account + "token")
	namespace, namespaceErr := os.ReadFile(account + "namespace")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return &api{client, string(namespace), string(token)}, errors.Join(caErr, tokenErr, namespaceErr)
}

// object gets an object into answer, after a merge patch if there is one.
func (a *api) object(ctx context.Context, group, resource, name string, patch []byte, answer any) error {
	host := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	method := http.MethodGet
	if patch != nil {
		method = http.MethodPatch
	}
	url := fmt.Sprintf("https://%s/%s/v1/namespaces/%s/%s/%s", host, group, a.namespace, resource, name)
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(patch))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + a.token}, "Content-Type": {"application/merge-patch+json"}}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s/%s: %s", method, resource, name, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// wanted is what the profile's operations change.
type wanted struct {
	members     int
	passwords   passwords
	authorities authorities
}

type passwords struct{ admin, application string }

func (a *api) wanted(ctx context.Context) (wanted, error) {
	var statefulSet struct{ Spec struct{ Replicas int } }
	var secret struct{ Data map[string][]byte }
	err := errors.Join(a.object(ctx, "apis/apps", "statefulsets", set, nil, &statefulSet), a.object(ctx, "api", "secrets", set, nil, &secret))
	entry := func(key string) string { return string(secret.Data[key]) }
	return wanted{
		statefulSet.Spec.Replicas,
		passwords{entry("admin-password"), entry("application-password")},
		authorities{entry("ca.pem"), entry("next-ca.pem"), entry("renewal"), a.namespace},
	}, err
}

// route points the read-write Service at this pod alone, in one step that needs nothing of the old primary.
func (a *api) route(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"spec": {"selector": {"statefulset.kubernetes.io/pod-name": %q}}}`, pod)
	return a.object(ctx, "api", "services", set+"-rw", patch, &struct{}{})
}

type lease struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
		Annotations     struct {
			Election string `json:"election"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Holder    string `json:"holderIdentity"`
		RenewTime string `json:"renewTime,omitempty"`
		Term      int    `json:"leaseTransitions"`
	} `json:"spec"`
	election election
}

// election is kept in an annotation of the Lease.
type election struct {
	// Address is the holder's, and From how far its log went when it was elected.
	Address string
	From    position
	// Votes are for the next term. CutOff has the members that receive nothing from the holder.
	Votes  map[string]position
	CutOff map[string]bool
}

func (a *api) lease(ctx context.Context) (*lease, error) {
	l := &lease{election: election{Votes: map[string]position{}, CutOff: map[string]bool{}}}
	if err := a.object(ctx, "apis/coordination.k8s.io", "leases", set, nil, l); err != nil || l.Metadata.Annotations.Election == "" {
		return l, err
	}
	return l, json.Unmarshal([]byte(l.Metadata.Annotations.Election), &l.election)
}

// update fails if another member has changed the Lease since it was read.
func (a *api) update(ctx context.Context, l *lease) error {
	election, err := json.Marshal(l.election)
	if err != nil {
		return err
	}
	l.Metadata.Annotations.Election = string(election)
	patch, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return a.object(ctx, "apis/coordination.k8s.io", "leases", set, patch, l)
}

func (l *lease) renew() { l.Spec.RenewTime = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") }
