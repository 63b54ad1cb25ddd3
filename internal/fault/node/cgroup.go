package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/host/cgroupinfo"
)

// nodeRoot is the node's file system, as its first process sees it.
const nodeRoot = "/proc/1/root"

// errGone says that the pod or the container is not on this node.
var errGone = errors.New("not on this node")

// hierarchy is one mounted tree of cgroups.
type hierarchy struct{ cgroupinfo.Mount }

func nodeHierarchies() ([]hierarchy, error) {
	mountinfo, err := os.ReadFile("/proc/1/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("read the node's mounts: %w", err)
	}
	return parseHierarchies(string(mountinfo)), nil
}

// parseHierarchies lists the latest mounts first, since they may hide earlier ones.
func parseHierarchies(mountinfo string) []hierarchy {
	var found []hierarchy
	for _, mount := range cgroupinfo.Mounts(mountinfo) {
		if strings.HasPrefix(mount.Dir, "/sys/fs/cgroup") {
			mount.Dir = nodeRoot + mount.Dir
			found = append(found, hierarchy{mount})
		}
	}
	slices.Reverse(found)
	return found
}

// mountsOf returns the mounts of a controller's tree. The empty name stands for cgroup v2, as it does in /proc/PID/cgroup.
func mountsOf(all []hierarchy, controller string) []hierarchy {
	return slices.DeleteFunc(slices.Clone(all), func(h hierarchy) bool { return !h.Serves(controller) })
}

func freezerHierarchy() (hierarchy, error) {
	all, err := nodeHierarchies()
	if err != nil {
		return hierarchy{}, err
	}
	return freezerAmong(all)
}

// freezerAmong prefers v1, because a node that has both keeps its containers there. It takes the outermost
// mount, below which the others are.
func freezerAmong(all []hierarchy) (hierarchy, error) {
	for _, controller := range []string{"freezer", ""} {
		if mounts := mountsOf(all, controller); len(mounts) > 0 {
			return slices.MinFunc(mounts, func(a, b hierarchy) int { return len(a.Dir) - len(b.Dir) }), nil
		}
	}
	return hierarchy{}, errors.New("the node has neither the freezer of cgroup v1 nor cgroup v2")
}

// pod finds a pod's cgroup, as either of the kubelet's cgroup drivers names it.
func (h hierarchy) pod(uid string) (string, error) {
	plain, slice := "pod"+uid, "-pod"+strings.ReplaceAll(uid, "-", "_")+".slice"
	var found string
	err := filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist) || err != nil && path == h.Dir:
			return err
		case entry.Name() == plain || strings.HasSuffix(entry.Name(), slice):
			found = path
			return fs.SkipAll
		}
		return nil
	})
	if err == nil && found == "" {
		err = fmt.Errorf("pod %s is %w", uid, errGone)
	}
	return found, err
}

// container finds a container's cgroup inside its pod's, which is the last link of the chain of UIDs.
func (h hierarchy) container(podUID, id string) (string, error) {
	pod, err := h.pod(podUID)
	if err != nil {
		return "", err
	}
	for _, name := range []string{id, "cri-containerd-" + id + ".scope", "crio-" + id + ".scope", "crio-" + id, "docker-" + id + ".scope"} {
		if _, err := os.Stat(filepath.Join(pod, name)); err == nil {
			return filepath.Join(pod, name), nil
		}
	}
	return "", fmt.Errorf("container %.12s of pod %s is %w", id, podUID, errGone)
}

// processes lists the processes in a cgroup and below it. A cgroup that vanishes has none.
func processes(dir string) []int {
	var pids []int
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Name() != "cgroup.procs" {
			return nil
		}
		text, _ := os.ReadFile(path)
		for field := range strings.FieldsSeq(string(text)) {
			// A process in another PID namespace is listed as 0, which to kill(2) means the caller's group.
			if pid, _ := strconv.Atoi(field); pid > 0 {
				pids = append(pids, pid)
			}
		}
		return nil
	})
	slices.Sort(pids)
	return pids
}

// leavePod moves this process to the cgroups of the node's first process, where the end of the
// agent's container does not reach it and no cgroup has to be removed after it.
func leavePod() error {
	all, err := nodeHierarchies()
	if err != nil {
		return err
	}
	theirs, err := os.ReadFile("/proc/1/cgroup")
	if err != nil {
		return err
	}
	for _, dir := range cgroupDirs(all, string(theirs)) {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0); err != nil {
			return fmt.Errorf("leave the agent's cgroup: %w", err)
		}
	}
	ours, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	if string(ours) != string(theirs) {
		return fmt.Errorf("leave the agent's cgroup: still in %q, not %q", ours, theirs)
	}
	// The kubelet marks the agent as the first to go when memory runs out. Not every node lets that be undone.
	for _, score := range []string{"0", "-999"} {
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte(score), 0)
	}
	return nil
}

// cgroupDirs turns the text of /proc/PID/cgroup into the folders of those cgroups that are mounted.
func cgroupDirs(all []hierarchy, membership string) []string {
	var dirs []string
	for controllers, path := range cgroupinfo.Paths(membership) {
		for _, h := range all {
			if dir, shown := h.DirOf(controllers, path); shown {
				dirs = append(dirs, dir)
				break
			}
		}
	}
	return dirs
}
