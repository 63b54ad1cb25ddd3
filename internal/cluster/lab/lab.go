// Package lab runs stock Kubernetes with several nodes in Linux namespaces, without Docker.
//
// A lab is a tree of processes, each of them this same program started under another name:
//
//	supervisor   in the caller's namespaces; ends the lab and removes what it made
//	└ init       first process of the lab's PID, network and mount namespaces; runs the control plane
//	  └ node     first process of a node's namespaces; runs containerd, the kubelet and kube-proxy
package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kubeversion"
)

// Lab is a connection to a running lab.
type Lab struct {
	spec       spec
	control    *http.Client
	kubeconfig []byte
	config     *rest.Config

	// alive ends, with the cause, when the lab breaks.
	alive   context.Context
	fail    context.CancelCauseFunc
	unwatch context.CancelFunc

	// end is nil for a lab that outlives this connection.
	end      func() error
	once     sync.Once
	closeErr error
}

var _ cluster.Cluster = (*Lab)(nil)

// Usage is what all of a lab's processes, its pods included, have used so far.
type Usage struct {
	CPUSeconds float64 `json:"cpuSeconds"`
	// PeakMemoryBytes is the largest working set, sampled once a second.
	PeakMemoryBytes int64 `json:"peakMemoryBytes"`
}

// Open connects to a running lab, which Close leaves running.
func Open(name string) (*Lab, error) {
	s, err := runningSpec(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	l := newLab(s)
	if err := l.connect(ctx); err != nil {
		return nil, fmt.Errorf("lab %q: %w", name, err)
	}
	if _, err := l.call(ctx, http.MethodGet, "/ready"); err != nil {
		return nil, fmt.Errorf("lab %q: %w", name, err)
	}
	l.watch()
	return l, nil
}

// CountNodes returns how many nodes a running lab has.
func CountNodes(name string) (int, error) {
	s, err := runningSpec(name)
	return len(s.nodes()), err
}

// KubernetesOf returns the version that a running lab has.
func KubernetesOf(name string) (string, error) {
	s, err := runningSpec(name)
	return cmp.Or(s.Tools.KubernetesVersion, kubeversion.Default), err
}

func newLab(s spec) *Lab {
	alive, fail := context.WithCancelCause(context.Background())
	return &Lab{spec: s, control: socketClient(recordOf(s.Name).socket()), alive: alive, fail: fail, unwatch: func() {}}
}

// connect waits for the apiserver.
func (l *Lab) connect(ctx context.Context) (err error) {
	if l.kubeconfig, err = l.call(ctx, http.MethodGet, "/kubeconfig"); err != nil {
		return err
	}
	if l.config, err = clientcmd.RESTConfigFromKubeConfig(l.kubeconfig); err != nil {
		return err
	}
	l.config.QPS = -1 // The cluster is the caller's own, so there is nobody to be fair to.
	return nil
}

func (l *Lab) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	l.unwatch = cancel
	go func() {
		_, err := l.call(ctx, http.MethodGet, "/failure")
		if ctx.Err() == nil {
			l.fail(fmt.Errorf("the lab broke: %w", err))
		}
	}()
}

// Kind returns "lab".
func (l *Lab) Kind() string { return "lab" }

// Name returns the name by which Open and Down find the lab.
func (l *Lab) Name() string { return l.spec.Name }

// Dir returns the lab's folder in the scratch space, which goes when the lab ends.
func (l *Lab) Dir() string { return l.spec.Dir }

// LogDir returns the folder with a log for each component, which goes when the lab ends.
func (l *Lab) LogDir() string { return filepath.Join(l.spec.Dir, logsName) }

// RESTConfig returns a fresh copy of an administrator's configuration.
func (l *Lab) RESTConfig() *rest.Config { return rest.CopyConfig(l.config) }

// Kubeconfig returns an administrator's kubeconfig, which works on the host through 127.0.0.1.
func (l *Lab) Kubeconfig() []byte { return l.kubeconfig }

// Failed is closed when a component of the lab dies, or when another process ends the lab.
func (l *Lab) Failed() <-chan struct{} { return l.alive.Done() }

// Err says what died, with the end of its log. It is nil until Failed is closed.
func (l *Lab) Err() error { return context.Cause(l.alive) }

// Usage must be called before Close.
func (l *Lab) Usage(ctx context.Context) (Usage, error) {
	var usage Usage
	body, err := l.call(ctx, http.MethodGet, "/usage")
	if err == nil {
		err = json.Unmarshal(body, &usage)
	}
	return usage, err
}

// Close ends a lab that Start made without Detach, and returns once nothing of it is left.
func (l *Lab) Close() error {
	l.once.Do(func() {
		l.unwatch()
		l.control.CloseIdleConnections()
		if l.end != nil {
			l.closeErr = l.end()
		}
	})
	return l.closeErr
}

// errInitGone stands for any failure to reach the init process, whose own log may say why.
var errInitGone = errors.New("its init process has ended")

// call makes a request on the control socket. An answer other than 200 is an error with its text.
func (l *Lab) call(ctx context.Context, method, path string) ([]byte, error) {
	status, body, err := exchange(ctx, l.control, method, path)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w%s", errInitGone, logTail(filepath.Join(l.LogDir(), initLog+".log")))
	case status != http.StatusOK:
		return nil, errors.New(string(body))
	}
	return body, nil
}
