// Package toolchain installs the pinned programs that the lab runs into a per-user cache.
package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/host/sudo"
)

// Tools locates the installed programs.
type Tools struct {
	// Cache is the per-user cache, which also holds the image store.
	Cache string
	// Conda is an environment. That of a lab has runc and CoreDNS.
	Conda string
	// Built is the folder with containerd, its shim, the CNI plugins and etcd.
	Built string
	// Nft is the host's nft.
	Nft string
	// Kubernetes is the environment of KubernetesVersion, and KubeProxy that of its kube-proxy.
	Kubernetes, KubeProxy, KubernetesVersion string
}

// Path returns the path of a pinned program, such as "kubelet" or "etcd".
func (t *Tools) Path(program string) string {
	for _, built := range goPrograms {
		if built.name == program {
			return filepath.Join(t.Built, program)
		}
	}
	if t.Kubernetes != "" && strings.HasPrefix(program, "kube") {
		return filepath.Join(t.Kubernetes, "bin", program)
	}
	return filepath.Join(t.Conda, "bin", program)
}

// CacheDir returns ASSAY_CACHE, or else the folder "assay" in the invoking user's cache.
func CacheDir() (string, error) {
	if dir := os.Getenv("ASSAY_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if invoker, ok := sudo.Invoker(); ok && invoker.Home != "" && os.Getenv("XDG_CACHE_HOME") == "" {
		return filepath.Join(invoker.Home, ".cache", "assay"), nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the cache (%w); set ASSAY_CACHE", err)
	}
	return filepath.Join(dir, "assay"), nil
}

// Ensure is EnsureFor with the default version of Kubernetes.
func Ensure(ctx context.Context, progress io.Writer) (*Tools, error) {
	return EnsureFor(ctx, "", progress)
}

// EnsureFor installs what the cache lacks for a lab with a version of Kubernetes, and starts no process
// if it lacks nothing. It is safe to interrupt, and to call from several processes at once.
func EnsureFor(ctx context.Context, kubernetes string, progress io.Writer) (*Tools, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("the pinned programs are for linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	parts, built := []part{labPart(cache)}, goPart(cache)
	if dir, ok := shipped(); ok {
		built.dir = dir
	} else {
		parts = append(parts, built)
	}
	nft, nftErr := findNft()
	var lacking []error
	for _, p := range parts {
		lacking = append(lacking, p.prerequisite())
	}
	if err := errors.Join(append(lacking, nftErr)...); err != nil {
		return nil, err
	}
	for _, p := range parts {
		if err := p.ensure(ctx, progress); err != nil {
			return nil, fmt.Errorf("install %s: %w", p.title, err)
		}
	}
	tools := &Tools{Cache: cache, Conda: parts[0].dir, Built: built.dir, Nft: nft}
	return tools, tools.useKubernetes(ctx, cmp.Or(kubernetes, kubeversion.Default), progress)
}

// installing keeps environments from being made side by side, since conda's package cache has no lock.
var installing sync.Mutex

func ensureEnvironment(ctx context.Context, cache string, conda part, progress io.Writer) (*Tools, error) {
	installing.Lock()
	defer installing.Unlock()
	if err := conda.prerequisite(); err != nil {
		return nil, err
	}
	if err := conda.ensure(ctx, progress); err != nil {
		return nil, fmt.Errorf("install %s: %w", conda.title, err)
	}
	return &Tools{Cache: cache, Conda: conda.dir}, nil
}

// findNft also looks where only root's PATH does, because set-up runs without privileges.
func findNft() (string, error) {
	if path, ok := lookPath("nft", "/usr/sbin/nft", "/sbin/nft"); ok {
		return path, nil
	}
	return "", errors.New("nft is missing: install your distribution's nftables package, as in `sudo apt-get install nftables`")
}

// lookPath returns the first of the programs that exists.
func lookPath(programs ...string) (string, bool) {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path, true
		}
	}
	return "", false
}

// partDir names a folder after its pins, so that versions of Assay can share one cache.
func partDir(cache, name, pins string) string {
	sum := sha256.Sum256([]byte(pins))
	return filepath.Join(cache, "tools", fmt.Sprintf("%s-%x", name, sum[:6]))
}
