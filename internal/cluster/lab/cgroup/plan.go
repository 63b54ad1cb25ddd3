// Package cgroup makes, measures and removes a lab's control groups, on cgroup v1 and v2.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/host/cgroupinfo"
)

const mountPoint = "/sys/fs/cgroup"

// needed are the v2 controllers without which a kubelet does not start.
var needed = []string{"cpu", "memory", "pids"}

// Group is one control group: a folder in each v1 hierarchy, or one folder on v2.
type Group struct {
	V2   bool  `json:"v2"`
	Dirs []Dir `json:"dirs"`
}

// Dir is a group's folder in one hierarchy.
type Dir struct {
	// Controllers are spelled as mount options, as in "cpu,cpuacct" or "name=systemd". On v2 it is empty.
	Controllers string `json:"controllers,omitempty"`
	Path        string `json:"path"`
}

func (d Dir) has(controller string) bool {
	return slices.Contains(strings.Split(d.Controllers, ","), controller)
}

// Child returns the group of the given name below g.
func (g Group) Child(name string) Group {
	child := Group{V2: g.V2}
	for _, dir := range g.Dirs {
		child.Dirs = append(child.Dirs, Dir{dir.Controllers, filepath.Join(dir.Path, name)})
	}
	return child
}

// dir returns the folder that has a controller's files, or "".
func (g Group) dir(controller string) string {
	for _, dir := range g.Dirs {
		if g.V2 || dir.has(controller) {
			return dir.Path
		}
	}
	return ""
}

// Parent returns the group under which this process should nest a lab.
func Parent() (Group, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return Group{}, err
	}
	var fs unix.Statfs_t
	if err := unix.Statfs(mountPoint, &fs); err != nil {
		return Group{}, fmt.Errorf("%s: %w", mountPoint, err)
	}
	if fs.Type == unix.CGROUP2_SUPER_MAGIC {
		dir, err := parentV2(mountPoint, cgroupinfo.Paths(string(membership))[""])
		return Group{V2: true, Dirs: []Dir{{Path: dir}}}, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return Group{}, err
	}
	return parentV1(string(membership), string(mounts))
}

// parentV1 returns the caller's own group in every mounted hierarchy.
func parentV1(membership, mountinfo string) (Group, error) {
	var g Group
	paths := cgroupinfo.Paths(membership)
	delete(paths, "")
	for _, mount := range cgroupinfo.Mounts(mountinfo) {
		for controllers, path := range paths {
			if dir, shown := mount.DirOf(controllers, path); shown {
				g.Dirs = append(g.Dirs, Dir{controllers, dir})
				delete(paths, controllers)
			}
		}
	}
	for _, controller := range []string{"cpu", "cpuacct", "cpuset", "memory", "freezer", "devices"} {
		if g.dir(controller) == "" {
			return Group{}, fmt.Errorf("the cgroup v1 controller %q is not mounted", controller)
		}
	}
	return g, nil
}

// parentV2 returns the nearest group, from the caller's upwards, that can give controllers to a
// child. Except for the root, a group that holds processes cannot, which rules out the caller's own.
func parentV2(root, own string) (string, error) {
	for path := filepath.Clean("/" + own); ; path = filepath.Dir(path) {
		dir := filepath.Join(root, path)
		offered, err := readWords(dir, "cgroup.controllers")
		if err != nil {
			return "", err
		}
		complete := !slices.ContainsFunc(needed, func(c string) bool { return !slices.Contains(offered, c) })
		switch {
		case complete && !occupied(dir):
			return dir, nil
		case complete && path == "/":
			return dir, moveProcessesToLeaf(dir)
		case path == "/":
			return "", fmt.Errorf("cgroup v2 offers the controllers %v, and the lab needs %v", offered, needed)
		}
	}
}

// occupied reports whether a group's processes stop it from having controllers for its children.
func occupied(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, "cgroup.type")); err != nil {
		return false // Only the true root lacks this file.
	}
	pids, err := readWords(dir, "cgroup.procs")
	return err != nil || len(pids) > 0
}

// moveProcessesToLeaf moves the processes at the top of a container's cgroup namespace into a child, as any
// runtime nested in a container must.
func moveProcessesToLeaf(dir string) error {
	leaf := filepath.Join(dir, "init")
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	pids, err := readWords(dir, "cgroup.procs")
	if err != nil {
		return err
	}
	for _, pid := range pids {
		if err := write(leaf, "cgroup.procs", pid); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

func readWords(dir, file string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(content)), err
}

func write(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}
