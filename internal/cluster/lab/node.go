package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/assay/assay/internal/cluster/wait"
)

const containerdSocket = "/run/containerd/containerd.sock"

// nodeInit must start programs from the thread that entered the cgroup namespace.
type nodeInit struct {
	node
	spec spec

	mu sync.Mutex
	// programs names the components by PID.
	programs map[int]string
}

// runNode is a node's first process. It exits, and so ends the node, when a component dies.
func runNode(s spec) error {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	nodes := s.nodes()
	at := slices.IndexFunc(nodes, func(n node) bool { return slices.Contains(os.Args, n.name()) })
	if at < 0 {
		return fmt.Errorf("no node is named in %q", os.Args)
	}
	n := &nodeInit{node: nodes[at], spec: s, programs: map[int]string{}}
	for _, step := range []func() error{
		s.Cgroup.Child(n.name()).Enter,
		func() error { return unix.Sethostname([]byte(n.name())) },
		func() error { return n.mountNode(s) },
		func() error { return n.configure(s) },
		awaitNextStep, // The uplink is there.
		func() error { return n.connect(nodes) },
		n.startRuntime,
		awaitNextStep, // The apiserver answers.
		n.startKubernetes,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	select {}
}

func awaitNextStep() error {
	_, err := io.ReadFull(os.Stdin, make([]byte, 1))
	return err
}

func (n *nodeInit) logName(program string) string { return n.name() + "-" + program }

func (n *nodeInit) start(program string, args ...string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	cmd := componentCommand(n.logName(program), program, args...)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	n.programs[cmd.Process.Pid] = program
	return nil
}

// startRuntime waits for containerd, since a kubelet that finds no runtime exits.
func (n *nodeInit) startRuntime() error {
	if err := n.start("containerd", "--config", nodeConfigDir+"/containerd.toml"); err != nil {
		return err
	}
	go func() { exit(n.reap()) }()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	images, err := dialImageService(ctx)
	if err != nil {
		return err
	}
	go prepull(images, append([]string{n.spec.PauseImage}, n.spec.Prepull...))
	return nil
}

func (n *nodeInit) startKubernetes() error {
	return errors.Join(
		n.start("kubelet", "--config="+nodeConfigDir+"/kubelet.yaml", "--kubeconfig="+configFile(n.name()+".kubeconfig"),
			"--node-ip="+n.ip().String(), "--container-runtime-endpoint=unix://"+containerdSocket),
		n.start("kube-proxy", "--kubeconfig="+configFile("admin.kubeconfig"), "--proxy-mode=nftables",
			"--iptables-min-sync-period=100ms", "--nodeport-addresses=primary", "--oom-score-adj=0",
			// The size of the connection table is a host-wide setting.
			"--conntrack-max-per-core=0"),
	)
}

// reap collects every orphan of the node, as a first process must, until a component is among them.
func (n *nodeInit) reap() error {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		n.mu.Lock()
		program, ok := n.programs[pid]
		n.mu.Unlock()
		if !ok {
			continue
		}
		how := fmt.Sprintf("exit status %d", status.ExitStatus())
		if status.Signaled() {
			how = "signal: " + status.Signal().String()
		}
		// The verdict comes last, where the tail of this process's own log will show it.
		return fmt.Errorf("%s%s\n%s died (%s)", n.name(), logTail(filepath.Join(logsDir, n.logName(program)+".log")), program, how)
	}
}

func dialImageService(ctx context.Context) (cri.ImageServiceClient, error) {
	if err := awaitListener(ctx, "containerd", "unix", containerdSocket); err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("unix://"+containerdSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	images := cri.NewImageServiceClient(conn)
	return images, wait.Poll(ctx, "containerd's image service", pollInterval, func(context.Context) error {
		_, err := images.ListImages(ctx, &cri.ListImagesRequest{})
		return err
	})
}

// prepull only logs a failure, since a kubelet pulls for itself whatever is missing.
func prepull(images cri.ImageServiceClient, references []string) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for _, reference := range references {
		if _, err := images.PullImage(ctx, &cri.PullImageRequest{Image: &cri.ImageSpec{Image: reference}}); err != nil {
			log.Printf("pull %s: %v", reference, err)
		} else {
			log.Printf("pulled %s", reference)
		}
	}
}
