// Package toolchain installs the pinned programs that the lab runs into a per-user cache.
package toolchain

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/assay/assay/internal/host/sudo"
)

// Tools locates the installed programs.
type Tools struct {
	// Cache is the per-user cache, which also holds the image store.
	Cache string
	// Conda is the environment with Kubernetes, runc, CoreDNS, MongoDB, its tools and SeaweedFS.
	Conda string
	// Built is the folder with containerd, its shim, the CNI plugins and etcd.
	Built string
	// Nft is the host's nft.
	Nft string
	// Kubernetes is the environment of KubernetesVersion, and KubeProxy that of its kube-proxy. All are
	// empty for the default version, which Conda has.
	Kubernetes, KubeProxy, KubernetesVersion string
}

// Path returns the path of a pinned program, such as "kubectl" or "etcd".
func (t *Tools) Path(program string) string {
	for _, built := range goPrograms {
		if built.name == program {
			return filepath.Join(t.Built, program)
		}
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

// Ensure installs what the cache lacks, and starts no process if it lacks nothing. It is safe to
// interrupt, and to call from several processes at once.
func Ensure(ctx context.Context, progress io.Writer) (*Tools, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("the pinned programs are for linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	conda, built := condaPart(cache), goPart(cache)
	nft, nftErr := findNft()
	if err := errors.Join(conda.prerequisite(), built.prerequisite(), nftErr); err != nil {
		return nil, err
	}
	for _, p := range []part{conda, built} {
		if err := p.ensure(ctx, progress); err != nil {
			return nil, fmt.Errorf("install %s: %w", p.title, err)
		}
	}
	return &Tools{Cache: cache, Conda: conda.dir, Built: built.dir, Nft: nft}, nil
}

// EnsureConda is Ensure for a run without a lab, which needs only the programs of the built-in images.
func EnsureConda(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, condaPart(cache), progress)
}

func ensureEnvironment(ctx context.Context, cache string, conda part, progress io.Writer) (*Tools, error) {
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
