package lab

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"text/template"

	"golang.org/x/sys/unix"
)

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
		PauseImage: s.PauseImage, PolicyPlugin: policyRole,
	}
}

func (h *host) configure(context.Context) (err error) {
	if err := errors.Join(os.Mkdir(configDir, 0o700), os.Mkdir(binDir, 0o755)); err != nil {
		return err
	}
	if h.kubeconfig, err = writeCredentials(h.spec.Name, h.api.Addr().String(), h.spec.nodes()); err != nil {
		return err
	}
	return errors.Join(
		render("Corefile", configFile("Corefile"), h.spec.settings()),
		os.Symlink(h.spec.Tools.Nft, filepath.Join(binDir, "nft")),
		// A node's first process is this program, even if its file has been replaced since.
		os.Symlink("/proc/1/exe", filepath.Join(binDir, policyRole)),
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
