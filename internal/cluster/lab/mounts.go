package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// kubeletSysctls are host-wide, and a kubelet writes each unless it already has this value.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// mountLab gives the lab its own /proc and /run. No mount from here on reaches the host.
func mountLab(s spec) error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_SLAVE); err != nil {
		return err
	}
	if err := mount("proc", "/proc", "proc", 0); err != nil {
		return err
	}
	if _, err := os.Stat("/etc/hosts"); err != nil {
		return fmt.Errorf("containerd starts no pod on a host without /etc/hosts: %w", err)
	}
	return replaceRun(map[string]string{
		labDir: s.Dir, condaDir: s.Tools.Conda, builtDir: s.Tools.Built, imagesDir: s.Images, agentDir: filepath.Dir(s.Agent),
		kubeDir: s.Tools.Kubernetes, proxyDir: s.Tools.KubeProxy,
	})
}

// replaceRun mounts a new /run and binds folders into it. They are opened first, in case it hides them.
func replaceRun(sources map[string]string) error {
	opened := map[string]*os.File{}
	defer func() {
		for _, dir := range opened {
			_ = dir.Close()
		}
	}()
	for target, source := range sources {
		dir, err := os.Open(source)
		if err != nil {
			return err
		}
		opened[target] = dir
	}
	if err := unix.Mount("tmpfs", "/run", "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return fmt.Errorf("mount /run: %w", err)
	}
	for target, dir := range opened {
		if err := bindDir(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), target); err != nil {
			return err
		}
	}
	return nil
}

// mountNode gives a node its own view of all that a kubelet and containerd write to.
func (n node) mountNode(s spec) error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE); err != nil {
		return err
	}
	// Merely covered, the host's cgroup mounts would still be listed, and runc would use them.
	if err := unix.Unmount("/sys", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount /sys: %w", err)
	}
	if err := errors.Join(mount("proc", "/proc", "proc", 0), mount("sysfs", "/sys", "sysfs", 0)); err != nil {
		return err
	}
	if err := errors.Join(s.Cgroup.MountAsRoot(), replaceRun(map[string]string{insideDir: insideDir})); err != nil {
		return err
	}
	for _, dir := range []string{"/var/lib", "/var/log"} {
		own := filepath.Join(nodesDir, n.name(), dir)
		if err := errors.Join(os.MkdirAll(own, 0o755), bindDir(own, dir)); err != nil {
			return err
		}
	}
	// runc finds its libraries by an absolute path, which is hidden now if the cache is under /var/lib.
	if _, err := os.Stat(s.Tools.Conda); err != nil {
		if err := bindDir(condaDir, s.Tools.Conda); err != nil {
			return err
		}
	}
	if err := maskSysctls(); err != nil {
		return err
	}
	return mount("", "/", "", unix.MS_REC|unix.MS_SHARED)
}

func maskSysctls() error {
	for name, value := range kubeletSysctls {
		file := "/run/sysctl." + strings.ReplaceAll(name, "/", ".")
		if err := os.WriteFile(file, []byte(value+"\n"), 0o644); err != nil {
			return err
		}
		if err := mount(file, "/proc/sys/"+name, "", unix.MS_BIND); err != nil {
			return err
		}
	}
	return nil
}

func bindDir(source, target string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return mount(source, target, "", unix.MS_BIND|unix.MS_REC)
}

func mount(source, target, fstype string, flags uintptr) error {
	if err := unix.Mount(source, target, fstype, flags, ""); err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}
