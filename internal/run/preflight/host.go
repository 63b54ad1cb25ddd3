// Package preflight refuses a run that the host or the cluster could not carry to a verdict.
package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/host/cgroupinfo"
	"golang.org/x/sys/unix"
)

// DefaultMinScratch is the free space that a run needs, unless the user says otherwise.
const DefaultMinScratch = 16 << 30

const (
	// minMemory is for DefaultNodes, and each further node needs nodeMemory.
	minMemory  = 4 << 30
	nodeMemory = 256 << 20
	// minLogSpace is for the containers' logs, which wait there until they have been searched.
	minLogSpace = 512 << 20
)

// Host is what preflight needs to know about a machine. A reading that failed has its error.
type Host struct {
	Platform   string
	Scratch    string
	Free       int64
	FreeErr    error
	Memory     int64
	MemoryErr  error
	Privileges error
}

// ReadHost reads this machine.
func ReadHost(scratch string) Host {
	h := Host{Platform: runtime.GOOS + "/" + runtime.GOARCH, Scratch: scratch}
	h.Free, h.FreeErr = FreeSpace(scratch)
	h.Memory, h.MemoryErr = FreeMemory()
	h.Privileges = privileges(os.DirFS("/"), os.Geteuid())
	return h
}

// Judge returns every reading of a host that is to run a lab, with that many nodes still to be started.
func (h Host) Judge(minScratch int64, nodes int) []evidence.Reading {
	return []evidence.Reading{
		h.judgePlatform(),
		atLeast("scratch", minScratch, h.Free, h.FreeErr, "free in "+h.Scratch),
		h.JudgeMemory(nodes),
		Reading("privileges", "root with the capabilities to create namespaces, mounts and networks", "present", h.Privileges),
	}
}

// JudgeClient returns the readings of a host that only drives a cluster. Its platform still counts, since
// the agent's image is made of its programs.
func (h Host) JudgeClient() []evidence.Reading {
	return []evidence.Reading{h.judgePlatform(), atLeast("log-space", minLogSpace, h.Free, h.FreeErr, "free in "+h.Scratch)}
}

// JudgeMemory is for a host on which that many nodes are to be started.
func (h Host) JudgeMemory(nodes int) evidence.Reading {
	return atLeast("memory", minMemory+int64(max(nodes-DefaultNodes, 0))*nodeMemory, h.Memory, h.MemoryErr, "available")
}

func (h Host) judgePlatform() evidence.Reading {
	return evidence.Reading{Name: "platform", Required: "linux/amd64", Observed: h.Platform, OK: h.Platform == "linux/amd64"}
}

func atLeast(name string, least, found int64, err error, what string) evidence.Reading {
	exact := func(n int64) string { return fmt.Sprintf("%s (%d bytes)", bytesize.Size(n), n) }
	r := Reading(name, "at least "+exact(least), exact(found)+" "+what, err)
	r.OK = r.OK && found >= least
	return r
}

// Reading is OK unless there is an error, which then replaces what was observed.
func Reading(name, required, observed string, err error) evidence.Reading {
	if err != nil {
		observed = err.Error()
	}
	return evidence.Reading{Name: name, Required: required, Observed: observed, OK: err == nil}
}

var remedies = map[string]string{
	"scratch":    "free some space, give another folder with --scratch, or lower --min-scratch",
	"privileges": "run Assay with sudo, or in a privileged container",
	"log-space":  "free some space, or give another folder with --scratch",
	"engine":     "start a container engine, or use the lab, which needs none",
	"kept-try":   "remove that instance with 'assay subject try --remove', or use another lab",
	"lab-nodes":  "stop that lab, and start a larger one with 'assay lab up --nodes'",
	"node-space": "free some space or lower --min-scratch; 0 skips this check",
	"crds":       "Assay never changes an existing CRD, so upgrade it yourself or use another cluster",
	"own-crds":   "use a lab that the run starts itself, or --cluster kind; or name the scenarios, without upgrade",
	"operators":  "stop that operator or restrict it to its own namespaces, or use another cluster",
	"decoy":      "stop any other operator of this kind or restrict it to its own namespaces, or use another cluster",
	"images":     "give --registry with a repository from which the nodes can pull without a pull secret",
}

// Refusal returns an error with every reading that is not OK, or nil.
func Refusal(readings []evidence.Reading) error {
	var causes []string
	for _, r := range readings {
		if r.OK {
			continue
		}
		cause := fmt.Sprintf("%s: needs %s; found: %s", r.Name, r.Required, r.Observed)
		if remedy := remedies[r.Name]; remedy != "" {
			cause += "; " + remedy
		}
		causes = append(causes, cause)
	}
	if len(causes) == 0 {
		return nil
	}
	return errors.New("preflight refused to start the run:\n  " + strings.Join(causes, "\n  "))
}

// FreeSpace returns the bytes that are free where dir is, or would be made.
func FreeSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return FreeSpace(parent)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the free space of %s: %w", dir, err)
	}
	return int64(stat.Bavail) * stat.Bsize, nil
}

// FreeMemory returns what the host could still give its processes.
func FreeMemory() (int64, error) { return availableMemory(os.DirFS("/")) }

// availableMemory is the least of what the kernel has available and the limits of the caller's cgroups.
func availableMemory(root fs.FS) (int64, error) {
	kib, err := procField(root, "proc/meminfo", "MemAvailable:", 10)
	if err != nil {
		return 0, err
	}
	least := int64(kib << 10)
	cgroups, _ := fs.ReadFile(root, "proc/self/cgroup") // without cgroups there is no further limit
	paths := cgroupinfo.Paths(string(cgroups))
	for controller, file := range map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"} {
		own, member := paths[controller]
		if !member {
			continue
		}
		for dir := path.Clean("/" + own); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, dir, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				least = min(least, limit)
			}
			if dir == "/" {
				break
			}
		}
	}
	return least, nil
}

var capabilities = []struct {
	name string
	bit  uint
}{{"CAP_NET_ADMIN", 12}, {"CAP_SYS_CHROOT", 18}, {"CAP_SYS_PTRACE", 19}, {"CAP_SYS_ADMIN", 21}, {"CAP_MKNOD", 27}}

func privileges(root fs.FS, uid int) error {
	if uid != 0 {
		return fmt.Errorf("running as user %d", uid)
	}
	held, err := procField(root, "proc/self/status", "CapEff:", 16)
	if err != nil {
		return err
	}
	var missing []string
	for _, c := range capabilities {
		if held&(1<<c.bit) == 0 {
			missing = append(missing, c.name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("root without %s", strings.Join(missing, ", "))
	}
	return nil
}

func procField(root fs.FS, file, name string, base int) (uint64, error) {
	text, err := fs.ReadFile(root, file)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == name {
			return strconv.ParseUint(fields[1], base, 64)
		}
	}
	return 0, fmt.Errorf("/%s has no %s", file, name)
}
