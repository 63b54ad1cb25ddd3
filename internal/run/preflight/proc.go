package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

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
	for line := range strings.Lines(string(cgroups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 || (parts[1] != "" && parts[1] != "memory") {
			continue
		}
		file := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[parts[1]]
		for dir := path.Clean("/" + parts[2]); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", parts[1], dir, file))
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
