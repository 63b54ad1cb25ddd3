package lab

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"text/template"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/agent/cniplugin"
	"github.com/assay/assay/internal/run/preflight"
)

// Names in the lab's folder and cgroup.
const (
	logsName     = "logs"
	nodesName    = "nodes"
	initLog      = "init"
	controlGroup = "control-plane"
)

// Paths inside a lab, the same in every lab and on every node. They are on a tmpfs, so keys never
// reach the disk, and etcd still records DiskPressure when the scratch space is full.
const (
	insideDir  = "/run/assay"
	labDir     = insideDir + "/lab"
	logsDir    = labDir + "/" + logsName
	nodesDir   = labDir + "/" + nodesName
	condaDir   = insideDir + "/conda"
	kubeDir    = insideDir + "/kubernetes"
	proxyDir   = insideDir + "/kube-proxy"
	builtDir   = insideDir + "/built"
	imagesDir  = insideDir + "/images"
	binDir     = insideDir + "/bin"
	configDir  = insideDir + "/config"
	agentDir   = insideDir + "/agent"
	searchPath = builtDir + ":" + condaDir + "/bin:" + binDir + ":/usr/sbin:/usr/bin:/sbin:/bin"
)

// Addresses inside a lab. Its network is sealed, so they can clash with nothing.
const (
	bridgeName      = "lab0"
	controlIP       = "10.200.0.1"
	dnsIP           = "10.200.0.53"
	serviceRange    = "10.202.0.0/16"
	apiServiceIP    = "10.202.0.1"
	apiPort         = "6443"
	apiAddress      = controlIP + ":" + apiPort
	registryAddress = controlIP + ":5000"
	etcdAddress     = "127.0.0.1:2379"
	clusterDomain   = "cluster.local"
)

// node is a node's number.
type node byte

// The number of a lab's nodes unless another is chosen, and the most that can be.
const (
	DefaultNodes = preflight.DefaultNodes
	MaxNodes     = 9
)

// CheckNodes refuses a number of nodes that a lab cannot have.
func CheckNodes(count int) error {
	if count < 1 || count > MaxNodes {
		return fmt.Errorf("give from 1 to %d nodes, since they share one machine", MaxNodes)
	}
	return nil
}

func (s spec) nodes() (all []node) {
	for i := range cmp.Or(s.Nodes, DefaultNodes) {
		all = append(all, node(i+1))
	}
	return all
}

func (n node) name() string   { return fmt.Sprintf("node-%d", n) }
func (n node) ip() netip.Addr { return netip.AddrFrom4([4]byte{10, 200, 0, 10 + byte(n)}) }

func (n node) podRange() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 201, byte(n), 0}), 24)
}

func configFile(name string) string { return filepath.Join(configDir, name) }

//go:embed config
var templates embed.FS

// settings are the values in the templates. Those from Node on are set for a node's files only.
type settings struct {
	ConfigDir, BuiltDir, BinDir string
	DNS, Domain, Registry       string
	PauseImage, PolicyPlugin    string

	Node, NodeIP, PodRange string
	Snapshotter            string
}

func (s spec) settings() settings {
	return settings{
		ConfigDir: configDir, BuiltDir: builtDir, BinDir: binDir,
		DNS: dnsIP, Domain: clusterDomain, Registry: registryAddress,
		PauseImage: s.PauseImage, PolicyPlugin: cniplugin.Name,
	}
}

func (h *host) configure(context.Context) (err error) {
	if err := errors.Join(os.Mkdir(configDir, 0o700), os.Mkdir(binDir, 0o755)); err != nil {
		return err
	}
	if h.kubeconfig, err = writeCredentials(h.spec.Name, h.api.Addr().String(), h.spec.nodes()); err != nil {
		return err
	}
	agent, err := os.ReadFile(filepath.Join(agentDir, filepath.Base(h.spec.Agent)))
	if err != nil {
		return err
	}
	return errors.Join(
		render("Corefile", configFile("Corefile"), h.spec.settings()),
		os.Symlink(h.spec.Tools.Nft, filepath.Join(binDir, "nft")),
		// A copy, since the lab may outlive the file.
		os.WriteFile(filepath.Join(binDir, cniplugin.Name), agent, 0o755),
	)
}

// nodeConfigDir is in a node's own /run. The templates name it too.
const nodeConfigDir = "/run/node"

func (n node) configure(s spec) error {
	values := s.settings()
	values.Node, values.NodeIP, values.PodRange = n.name(), n.ip().String(), n.podRange().String()
	var fs unix.Statfs_t
	if err := unix.Statfs("/var/lib", &fs); err != nil {
		return err
	}
	values.Snapshotter = "overlayfs"
	if fs.Type == unix.OVERLAYFS_SUPER_MAGIC {
		values.Snapshotter = "native" // An overlay cannot be stacked on another, as in a container's root.
	}
	return errors.Join(
		render("containerd.toml", nodeConfigDir+"/containerd.toml", values),
		render("hosts.toml", nodeConfigDir+"/registries/_default/hosts.toml", values),
		render("pods.conflist", nodeConfigDir+"/cni/pods.conflist", values),
		render("kubelet.yaml", nodeConfigDir+"/kubelet.yaml", values),
	)
}

func render(name, path string, values settings) error {
	parsed, err := template.ParseFS(templates, "config/"+name)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := errors.Join(parsed.Execute(&content, values), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
