package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/assay/assay/internal/image"
)

// host is the state of the init process.
type host struct {
	spec spec
	// alive ends, with the cause, at the first failure. The rest of the lab runs on for inspection.
	alive context.Context
	fail  context.CancelCauseFunc

	// The stages of a start, in order. kubeconfig and client are set before apiUp is closed.
	apiUp    chan struct{}
	prepared <-chan struct{}
	prepare  context.CancelFunc
	ready    chan struct{}

	// api is on the host's loopback: a socket stays in the network namespace in which it was made.
	api        net.Listener
	kubeconfig []byte
	client     kubernetes.Interface
	nodes      []runningNode
	peakMemory atomic.Int64
}

// runningNode is a node's first process. It takes each byte on its input as the signal for its next step.
type runningNode struct {
	node
	pid   int
	input io.Writer
}

// runInit is the init process. It lives until it is killed or the supervisor dies.
func runInit(s spec) error {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	syscall.Umask(0o022)
	control, controlErr := inheritedListener(0)
	api, apiErr := inheritedListener(1)
	if err := errors.Join(controlErr, apiErr); err != nil {
		return err
	}
	h := &host{spec: s, api: api, apiUp: make(chan struct{}), ready: make(chan struct{})}
	h.alive, h.fail = context.WithCancelCause(context.Background())
	prepared, prepare := context.WithCancel(context.Background())
	defer prepare()
	h.prepared, h.prepare = prepared.Done(), prepare
	go h.serve("the control socket", control, h.routes())
	go h.sampleMemory()
	go h.boot()

	_, _ = io.Copy(io.Discard, os.Stdin)
	// Nobody else is left to thaw. Killing first keeps anything from being frozen again.
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, syscall.SIGKILL)
	}
	s.Cgroup.Thaw()
	return nil
}

func inheritedListener(n int) (net.Listener, error) {
	file := inherited(n)
	defer file.Close()
	return net.FileListener(file)
}

func (h *host) boot() {
	// Ending a little before the starter gives up lets it hear what was being waited for.
	ctx, cancel := context.WithTimeout(h.alive, startTimeout-10*time.Second)
	defer cancel()
	for _, step := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"isolate the lab", h.isolate},
		{"write the configuration", h.configure},
		{"start the apiserver", h.startAPIServer},
		{"start the registry", h.startRegistry},
		{"start the nodes", h.startNodes},
		{"wait for the apiserver to answer", h.awaitServing},
		{"start the cluster's services", h.startServices},
		{"wait for the apiserver to be ready", h.awaitAPIServer},
		{"start the controllers", h.startControllers},
		{"wait for the nodes", h.awaitCluster},
	} {
		log.Print(step.name)
		if err := step.run(ctx); err != nil {
			h.fail(fmt.Errorf("%s: %w", step.name, err))
			return
		}
	}
	log.Print("ready")
	close(h.ready)
}

func (h *host) isolate(context.Context) error {
	if err := h.spec.Cgroup.Child(controlGroup).Join(); err != nil {
		return err
	}
	if err := mountLab(h.spec); err != nil {
		return err
	}
	return makeBridge(h.spec.nodes())
}

// run starts a component whose end, for any reason, is the lab's failure.
func (h *host) run(name string, cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		_ = cmd.Wait()
		h.fail(fmt.Errorf("%s died (%s)%s", name, cmd.ProcessState, logTail(filepath.Join(logsDir, name+".log"))))
	}()
	return nil
}

func (h *host) runProgram(program string, args ...string) error {
	return h.run(program, componentCommand(program, program, args...))
}

func (h *host) serve(what string, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	h.fail(fmt.Errorf("%s: %w", what, server.Serve(listener)))
}

func (h *host) startRegistry(context.Context) error {
	store, err := image.Open(filepath.Dir(imagesDir))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", registryAddress)
	if err != nil {
		return err
	}
	go h.serve("the registry", listener, store.Registry())
	return nil
}

func (h *host) startNodes(context.Context) error {
	for _, n := range h.spec.nodes() {
		cmd, err := roleCommand(h.spec, nodeRole, n.name())
		if err != nil {
			return err
		}
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
		output := newLog(logsDir, n.name())
		cmd.Stdout, cmd.Stderr = output, output
		input, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		if err := h.run(n.name(), cmd); err != nil {
			return err
		}
		h.nodes = append(h.nodes, runningNode{n, cmd.Process.Pid, input})
		if err := attachToBridge(n, cmd.Process.Pid); err != nil {
			return err
		}
	}
	return h.advanceNodes()
}

func (h *host) advanceNodes() error {
	for _, n := range h.nodes {
		if _, err := n.input.Write([]byte{0}); err != nil {
			<-h.alive.Done() // Only a dead node refuses, and its log says more than this error.
			return err
		}
	}
	return nil
}
