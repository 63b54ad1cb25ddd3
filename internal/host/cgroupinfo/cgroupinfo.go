// Package cgroupinfo reads the kernel's lists of a process's control groups, and of where they are mounted.
package cgroupinfo

import (
	"path/filepath"
	"slices"
	"strings"
)

// Paths turns the text of /proc/PID/cgroup into paths by controller list, such as "cpu,cpuacct". That of v2 is empty.
func Paths(membership string) map[string]string {
	paths := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			paths[fields[1]] = fields[2]
		}
	}
	return paths
}

// Mount is one mounted tree of cgroups.
type Mount struct {
	// Dir is where it is mounted, and Root the cgroup that appears there.
	Dir, Root string
	V2        bool
	options   []string
}

// Mounts returns those in the text of /proc/PID/mountinfo, in its order.
func Mounts(mountinfo string) []Mount {
	var found []Mount
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		if len(mount) >= 5 && len(source) >= 3 && strings.HasPrefix(source[0], "cgroup") {
			found = append(found, Mount{mount[4], mount[3], source[0] == "cgroup2", strings.Split(source[2], ",")})
		}
	}
	return found
}

// Serves says whether this is the tree of a controller list, as Paths spells it.
func (m Mount) Serves(controllers string) bool {
	if m.V2 {
		return controllers == ""
	}
	first, _, _ := strings.Cut(controllers, ",")
	return slices.Contains(m.options, first)
}

// DirOf returns the folder of a cgroup, if this mount shows it. A mount may show only a part of its tree, as
// kind's of /kubelet.slice does.
func (m Mount) DirOf(controllers, cgroup string) (string, bool) {
	below, err := filepath.Rel(m.Root, cgroup)
	return filepath.Join(m.Dir, below), m.Serves(controllers) && err == nil && filepath.IsLocal(below)
}
