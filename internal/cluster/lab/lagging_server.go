package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/cluster/lab/etcdgate"
	"github.com/assay/assay/internal/cluster/wait"
)

// Lagging apiservers take these ports in turn. They lie below the kernel's ephemeral range.
const firstLagPort, lagPorts = 20000, 10000

var lagsStarted atomic.Int64

// lagServer is the init process's side of one lagging apiserver.
type lagServer struct {
	// alive ends with the caller's connection or the apiserver, and takes the other with it.
	alive context.Context
	end   context.CancelCauseFunc

	// streams says that this version of Kubernetes knows streaming lists.
	streams bool

	address string
	gate    *etcdgate.Gate
	objects dynamic.ResourceInterface
}

func (h *host) serveLagging(w http.ResponseWriter, r *http.Request) {
	if !h.await(w, r, h.ready) {
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+lagProtocol+"\r\n\r\n")

	s := &lagServer{streams: kubeversion.AtLeast(h.spec.Tools.KubernetesVersion, "1.29")}
	s.alive, s.end = context.WithCancelCause(h.alive)
	// Orders are read apart from obeying them, so that a caller's death is noticed during a wait.
	orders := make(chan lagCommand)
	go func() {
		defer close(orders)
		for decoder := json.NewDecoder(buffered); ; {
			var order lagCommand
			if err := decoder.Decode(&order); err != nil {
				s.end(err)
				return
			}
			orders <- order
		}
	}()
	for order := range orders {
		var reply lagReply
		if err := s.handle(order); err != nil {
			reply.Error = err.Error()
		}
		reply.Address = s.address
		_ = json.NewEncoder(conn).Encode(reply)
	}
}

func (s *lagServer) handle(order lagCommand) error {
	if err := context.Cause(s.alive); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.alive, startTimeout)
	defer cancel()
	switch started := s.objects != nil; {
	case order.Verb == lagStart && !started:
		return s.start(ctx, order.Options)
	case order.Verb == lagPause && started:
		return s.gate.Pause(ctx)
	case order.Verb == lagStopAt && started:
		return s.stopAt(ctx, int64(order.Version))
	case order.Verb == lagResume && started:
		s.gate.Resume()
		return nil
	}
	return fmt.Errorf("unexpected order %q", order.Verb)
}

func (s *lagServer) start(ctx context.Context, options cluster.LagOptions) error {
	gateAddress, err := s.startGate(etcdPrefix(options.Resource.GroupResource()))
	if err != nil {
		return err
	}
	port := strconv.FormatInt(firstLagPort+lagsStarted.Add(1)%lagPorts, 10)
	s.address = net.JoinHostPort(controlIP, port)
	// It must not offer itself as the kubernetes Service, nor take over the first apiserver's identity.
	args := append(apiserverArgs(port, gateAddress), "--endpoint-reconciler-type=none", "--feature-gates=APIServerIdentity=false")
	if options.RefuseStreaming && s.streams {
		args = append(args, "--feature-gates=WatchList=false")
	}
	if err := s.run("kube-apiserver-"+port, args); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("https://"+s.address, configFile("admin.kubeconfig"))
	if err != nil {
		return err
	}
	config.QPS = -1
	config = dynamic.ConfigFor(config)
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return err
	}
	if err := wait.Poll(ctx, "/readyz", pollInterval, func(context.Context) error { return kube.Ready(ctx, client) }); err != nil {
		return err
	}
	// A custom resource gets its cache at the first request for it.
	s.objects = dynamic.New(client).Resource(options.Resource)
	return s.awaitCache(ctx, func(int64) error { return nil })
}

func (s *lagServer) startGate(prefix string) (address string, err error) {
	etcd, err := grpc.NewClient(etcdAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return "", err
	}
	s.gate = etcdgate.New(etcd, prefix)
	context.AfterFunc(s.alive, func() {
		s.gate.Close()
		_ = etcd.Close()
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { s.end(s.gate.Serve(listener)) }()
	return listener.Addr().String(), nil
}

func (s *lagServer) run(name string, args []string) error {
	cmd := componentCommand(name, "kube-apiserver", args...)
	if err := cmd.Start(); err != nil {
		return err
	}
	context.AfterFunc(s.alive, func() { _ = cmd.Process.Kill() })
	go func() {
		_ = cmd.Wait()
		s.end(fmt.Errorf("it died (%s)%s", cmd.ProcessState, logTail(filepath.Join(logsDir, name+".log"))))
	}()
	return nil
}

func (s *lagServer) stopAt(ctx context.Context, revision int64) error {
	if err := s.gate.StopAt(revision); err != nil {
		return err
	}
	return s.awaitCache(ctx, func(cached int64) error {
		if passed, stopped := s.gate.Position(); !stopped || cached < passed || cached > revision {
			return fmt.Errorf("it is at %d and the gate at %d, on the way to %d", cached, passed, revision)
		}
		return nil
	})
}

// awaitCache waits until the cache answers, at a version that accept takes.
func (s *lagServer) awaitCache(ctx context.Context, accept func(version int64) error) error {
	return wait.Poll(ctx, "the cache", pollInterval, func(context.Context) error {
		list, err := s.objects.List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: "none,!none"})
		if err != nil {
			return err
		}
		version, err := strconv.ParseInt(list.GetResourceVersion(), 10, 64)
		return errors.Join(err, accept(version))
	})
}

// etcdPrefix is where an apiserver keeps a resource.
func etcdPrefix(resource schema.GroupResource) string {
	if !scheme.Scheme.IsGroupRegistered(resource.Group) {
		return "/registry/" + resource.Group + "/" + resource.Resource + "/"
	}
	irregular := map[string]string{"services": "services/specs", "endpoints": "services/endpoints", "nodes": "minions", "ingresses": "ingress"}
	return "/registry/" + cmp.Or(irregular[resource.Resource], resource.Resource) + "/"
}
