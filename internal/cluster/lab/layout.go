package lab

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"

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
	insideDir    = "/run/assay"
	labDir       = insideDir + "/lab"
	logsDir      = labDir + "/" + logsName
	nodesDir     = labDir + "/" + nodesName
	condaDir     = insideDir + "/conda"
	builtDir     = insideDir + "/built"
	imagesDir    = insideDir + "/images"
	binDir       = insideDir + "/bin"
	configDir    = insideDir + "/config"
	policySocket = insideDir + "/policy.sock"
	searchPath   = builtDir + ":" + condaDir + "/bin:" + binDir + ":/usr/sbin:/usr/bin:/sbin:/bin"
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
