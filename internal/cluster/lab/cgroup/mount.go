package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const mountFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// Enter joins the group and makes it the root of a new cgroup namespace. The namespace belongs to the
// calling thread, which must be locked and must start the processes that are to share it.
func (g Group) Enter() error {
	if err := g.Join(); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("make a cgroup namespace: %w", err)
	}
	return nil
}

// MountAsRoot mounts a group that the thread has entered at /sys/fs/cgroup.
func (g Group) MountAsRoot() error {
	if g.V2 {
		if err := unix.Mount("cgroup2", mountPoint, "cgroup2", mountFlags, ""); err != nil {
			return fmt.Errorf("mount cgroup2: %w", err)
		}
		// To the kernel this is no root, so it cannot both hold a process and have controllers below.
		if err := moveProcessesToLeaf(mountPoint); err != nil {
			return err
		}
		return delegate(mountPoint)
	}
	if err := unix.Mount("tmpfs", mountPoint, "tmpfs", mountFlags, "mode=755"); err != nil {
		return fmt.Errorf("mount %s: %w", mountPoint, err)
	}
	for _, dir := range g.Dirs {
		if err := mountHierarchy(dir.Controllers); err != nil {
			return fmt.Errorf("mount the cgroup hierarchy %s: %w", dir.Controllers, err)
		}
	}
	return nil
}

func mountHierarchy(controllers string) error {
	name, named := strings.CutPrefix(controllers, "name=")
	if named {
		controllers = "none," + controllers
	}
	target := filepath.Join(mountPoint, name)
	if err := os.Mkdir(target, 0o755); err != nil {
		return err
	}
	if strings.Contains(name, ",") {
		for controller := range strings.SplitSeq(name, ",") {
			if err := os.Symlink(name, filepath.Join(mountPoint, controller)); err != nil {
				return err
			}
		}
	}
	return unix.Mount("cgroup", target, "cgroup", mountFlags, controllers)
}
