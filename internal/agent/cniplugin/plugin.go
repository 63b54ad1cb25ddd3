// Package cniplugin is the last CNI plugin of a lab's chain. It holds a pod back until its NetworkPolicy
// is in force. It runs several times for each pod, so it is part of the agent, which starts quickly.
package cniplugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
)

const (
	// Name is the one under which the agent is the plugin.
	Name = "assay-lab-policy"
	// Socket is where the enforcer takes reports.
	Socket = "/run/assay/policy.sock"
)

// Report tells the enforcer of a pod's sandbox. Without an address it says that the sandbox is gone.
type Report struct {
	Sandbox   string     `json:"sandbox"`
	Namespace string     `json:"namespace,omitempty"`
	UID       string     `json:"uid,omitempty"`
	IP        netip.Addr `json:"ip,omitzero"`
}

// Run does what the container runtime asks in the environment.
func Run() error {
	err := run()
	if err != nil {
		const tryAgainLater = 11
		_ = json.NewEncoder(os.Stdout).Encode(struct {
			Code    int    `json:"code"`
			Message string `json:"msg"`
		}{tryAgainLater, "network policy: " + err.Error()})
	}
	return err
}

func run() error {
	r := Report{Sandbox: os.Getenv("CNI_CONTAINERID")}
	switch os.Getenv("CNI_COMMAND") {
	case "ADD":
		result, err := r.describe(os.Stdin, os.Getenv("CNI_ARGS"))
		if err != nil {
			return err
		}
		if err := r.send(); err != nil {
			return err
		}
		_, err = os.Stdout.Write(result)
		return err
	case "DEL":
		return r.send()
	case "VERSION":
		_, err := fmt.Println(`{"cniVersion":"1.0.0","supportedVersions":["1.0.0"]}`)
		return err
	}
	return nil
}

// describe fills in the pod, and returns the earlier plugins' result, which must be passed on.
func (r *Report) describe(configuration io.Reader, args string) (json.RawMessage, error) {
	var input struct {
		Result json.RawMessage `json:"prevResult"`
	}
	var result struct {
		IPs []struct {
			Address netip.Prefix `json:"address"`
		} `json:"ips"`
	}
	if err := json.NewDecoder(configuration).Decode(&input); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(input.Result, &result); err != nil {
		return nil, err
	}
	for arg := range strings.SplitSeq(args, ";") {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "K8S_POD_NAMESPACE":
			r.Namespace = value
		case "K8S_POD_UID":
			r.UID = value
		}
	}
	if len(result.IPs) != 1 || r.Namespace == "" || r.UID == "" {
		return nil, fmt.Errorf("want a pod with one address, got %q with %v", args, result.IPs)
	}
	r.IP = result.IPs[0].Address.Addr()
	return input.Result, nil
}

func (r *Report) send() error {
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", Socket)
	}}}
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	response, err := client.Post("http://enforcer/", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return errors.New(string(bytes.TrimSpace(message)))
	}
	return nil
}
