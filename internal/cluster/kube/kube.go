// Package kube is the harness's connection to an apiserver.
package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Conn reads past any cache. It is not rate limited, since a throttled harness would see things late.
type Conn struct {
	client.WithWatch
	Config    *rest.Config
	Clientset kubernetes.Interface
}

// controller-runtime complains unless it is given a logger, and keeps the first. So this leaves alone
// the choice of a program that embeds the harness.
var silence = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// Connect prepares the clients. It sends no request.
func Connect(config *rest.Config) (*Conn, error) {
	silence()
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = "assay"
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c, err := client.NewWithWatch(config, client.Options{FieldOwner: "assay"})
	if err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Conn{WithWatch: c, Config: config, Clientset: clientset}, nil
}

// Exec runs a command in a pod's first container until it ends. in may be nil.
func (c *Conn) Exec(ctx context.Context, namespace, pod string, command []string, in io.Reader, out io.Writer) error {
	request := c.Clientset.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Command: command, Stdin: in != nil, Stdout: true, Stderr: true}, scheme.ParameterCodec)
	executor, err := c.executor(request.URL())
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	// It would log each stream that we close, into the log of a program that embeds us.
	err = executor.StreamWithContext(logr.NewContext(ctx, logr.Discard()), remotecommand.StreamOptions{Stdin: in, Stdout: out, Stderr: &stderr})
	if ctx.Err() != nil { // the stream may still be writing to stderr
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%v in %s/%s: %w: %s", command, namespace, pod, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// executor prefers WebSockets, as kubectl does, since many gateways carry nothing else. Before 1.30, an apiserver needs SPDY.
func (c *Conn) executor(target *url.URL) (remotecommand.Executor, error) {
	websocket, err := remotecommand.NewWebSocketExecutor(c.Config, http.MethodGet, target.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.Config, http.MethodPost, target)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// ForceApply is a server-side apply that takes over the fields of other managers.
func (c *Conn) ForceApply(ctx context.Context, o *unstructured.Unstructured) error {
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.ForceOwnership); err != nil {
		return fmt.Errorf("applying %s: %w", KindAndName(o), err)
	}
	return nil
}

var failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+) failed`)

// Ready asks an apiserver's /readyz. Its answer lists every check, and the error only those that fail.
func Ready(ctx context.Context, server rest.Interface) error {
	answer, err := server.Get().AbsPath("/readyz").DoRaw(ctx)
	var failed []string
	for _, match := range failedCheck.FindAllSubmatch(answer, -1) {
		failed = append(failed, string(match[1]))
	}
	if len(failed) > 0 {
		return fmt.Errorf("/readyz fails on %s", strings.Join(failed, ", "))
	}
	return err
}
