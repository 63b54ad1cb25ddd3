package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/cluster/wait"
)

const cpuPeriod = 100_000 // microseconds, the kernel's default

// Create makes the group, whose parent must exist.
func (g Group) Create() error {
	for _, dir := range g.Dirs {
		parent := filepath.Dir(dir.Path)
		if g.V2 {
			if err := delegate(parent); err != nil {
				return err
			}
		}
		if err := os.Mkdir(dir.Path, 0o755); err != nil {
			return err
		}
		if dir.has("cpuset") {
			// A new v1 cpuset is empty, and takes no process until it is filled.
			if err := errors.Join(inherit(dir.Path, "cpuset.cpus"), inherit(dir.Path, "cpuset.mems")); err != nil {
				return err
			}
		}
	}
	return nil
}

func inherit(dir, file string) error {
	value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
	if err != nil {
		return err
	}
	return write(dir, file, string(value))
}

// delegate gives a v2 group's children the controllers that a kubelet uses.
func delegate(dir string) error {
	offered, err := readWords(dir, "cgroup.controllers")
	if err != nil {
		return err
	}
	var enable []string
	for _, controller := range offered {
		if slices.Contains(needed, controller) || controller == "cpuset" || controller == "io" {
			enable = append(enable, "+"+controller)
		}
	}
	return write(dir, "cgroup.subtree_control", strings.Join(enable, " "))
}

// Limit bounds the group's memory and CPU. It also weighs the group as four busy processes, since it
// stands for a whole cluster and would otherwise get no more time than one compiler beside it.
func (g Group) Limit(memoryBytes int64, cpus float64) error {
	memory, quota := strconv.FormatInt(memoryBytes, 10), strconv.Itoa(int(cpus*cpuPeriod))
	if g.V2 {
		dir := g.Dirs[0].Path
		return errors.Join(write(dir, "memory.max", memory), write(dir, "cpu.max", quota), write(dir, "cpu.weight", "400"))
	}
	err := write(g.dir("cpu"), "cpu.cfs_quota_us", quota)
	if errors.Is(err, unix.EINVAL) {
		err = nil // v1 refuses a quota above an ancestor's, which then is the bound.
	}
	return errors.Join(err, write(g.dir("memory"), "memory.limit_in_bytes", memory), write(g.dir("cpu"), "cpu.shares", "4096"))
}

// Join moves this process into the group.
func (g Group) Join() error {
	for _, dir := range g.Dirs {
		if err := write(dir.Path, "cgroup.procs", "0"); err != nil {
			return err
		}
	}
	return nil
}

// Thaw resumes every frozen group below g. On v1 a frozen process does not even die of SIGKILL.
func (g Group) Thaw() {
	file, thawed := "freezer.state", "THAWED"
	if g.V2 {
		file, thawed = "cgroup.freeze", "0"
	}
	for _, dir := range subtree(g.dir("freezer")) {
		_ = write(dir, file, thawed) // The group may have gone meanwhile.
	}
}

// Remove kills what still runs in the group, and removes it with all below it.
func (g Group) Remove(ctx context.Context) error {
	return wait.Poll(ctx, "the cgroup to empty", 20*time.Millisecond, func(context.Context) error {
		err := g.removeEmpty()
		if err != nil {
			g.kill()
			g.Thaw()
		}
		return err
	})
}

func (g Group) removeEmpty() error {
	for _, top := range g.Dirs {
		for _, dir := range slices.Backward(subtree(top.Path)) {
			if err := unix.Rmdir(dir); err != nil && !errors.Is(err, unix.ENOENT) {
				return fmt.Errorf("remove the cgroup %s: %w", dir, err)
			}
		}
	}
	return nil
}

func (g Group) kill() {
	for _, dir := range subtree(g.dir("freezer")) {
		pids, _ := readWords(dir, "cgroup.procs")
		for _, word := range pids {
			// A process of another PID namespace is listed as 0, which to kill means the caller's group.
			if pid, err := strconv.Atoi(word); err == nil && pid > 0 {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
	}
}

// subtree lists a folder and those below it, parents first, passing over any that vanish.
func subtree(top string) []string {
	var dirs []string
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}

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

// CPU returns the processor time that the group has used.
func (g Group) CPU() (time.Duration, error) {
	if g.V2 {
		micros, err := readNumber(g.dir("cpu"), "cpu.stat", "usage_usec")
		return time.Duration(micros) * time.Microsecond, err
	}
	nanos, err := readNumber(g.dir("cpuacct"), "cpuacct.usage", "")
	return time.Duration(nanos), err
}

// WorkingSet returns the group's memory as Kubernetes counts it: all but the inactive page cache.
func (g Group) WorkingSet() (int64, error) {
	file, key := "memory.usage_in_bytes", "total_inactive_file"
	if g.V2 {
		file, key = "memory.current", "inactive_file"
	}
	used, usedErr := readNumber(g.dir("memory"), file, "")
	inactive, inactiveErr := readNumber(g.dir("memory"), "memory.stat", key)
	return max(0, used-inactive), errors.Join(usedErr, inactiveErr)
}

// Unreclaimable returns the group's memory that is not a cache of files on disk.
func (g Group) Unreclaimable() (int64, error) {
	anonymousKey, sharedKey := "total_rss", "total_shmem"
	if g.V2 {
		anonymousKey, sharedKey = "anon", "shmem"
	}
	anonymous, anonymousErr := readNumber(g.dir("memory"), "memory.stat", anonymousKey)
	shared, sharedErr := readNumber(g.dir("memory"), "memory.stat", sharedKey)
	return anonymous + shared, errors.Join(anonymousErr, sharedErr)
}

// readNumber reads the number that follows key in a file, or the first one if key is empty.
func readNumber(dir, file, key string) (int64, error) {
	words, err := readWords(dir, file)
	if err != nil {
		return 0, err
	}
	at := slices.Index(words, key) + 1
	if at >= len(words) || (at == 0 && key != "") {
		return 0, fmt.Errorf("%s has no value %s", filepath.Join(dir, file), key)
	}
	return strconv.ParseInt(words[at], 10, 64)
}
