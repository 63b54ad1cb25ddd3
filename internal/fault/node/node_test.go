package node

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/cgroupinfo"
)

const (
	somePod  = "0a1b2c3d-0000-4000-8000-00000000000a"
	otherPod = "0a1b2c3d-0000-4000-8000-00000000000b"
)

var someContainer = strings.Repeat("c0", 32)

func TestRequestsAreRefusedBeforeAnythingIsTouched(t *testing.T) {
	for want, change := range map[string]func(*Request){
		"not a fault id":     func(r *Request) { r.ID = "" },
		"not a pod UID":      func(r *Request) { r.PodUID = somePod[:8] },
		"not a container id": func(r *Request) { r.ContainerID = ".." },
		"not 0s":             func(r *Request) { r.Deadline = 0 },
		"not 2h":             func(r *Request) { r.Deadline = 2 * time.Hour },
	} {
		r := Request{ID: "a", PodUID: somePod, ContainerID: someContainer, Deadline: time.Minute}
		change(&r)
		require.ErrorContains(t, Main(t.Context(), r.Args(Hold)[1:]), want)
	}
	require.ErrorContains(t, Main(t.Context(), nil), "usage")
}

func TestAContainerIsFoundOnlyInsideItsPod(t *testing.T) {
	slice := strings.NewReplacer("-", "_")
	for driver, layout := range map[string]func(pod string) (string, string){
		"cgroupfs": func(pod string) (string, string) { return "kubepods/burstable/pod" + pod, someContainer },
		"systemd": func(pod string) (string, string) {
			return "kubepods.slice/kubepods-pod" + slice.Replace(pod) + ".slice", "cri-containerd-" + someContainer + ".scope"
		},
	} {
		t.Run(driver, func(t *testing.T) {
			h := hierarchy{cgroupinfo.Mount{Dir: t.TempDir()}}
			pod, container := layout(somePod)
			other, _ := layout(otherPod)
			want := filepath.Join(h.Dir, pod, container)
			require.NoError(t, os.MkdirAll(want, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(want, "cgroup.procs"), []byte("12\n0\n7\n"), 0o600))

			got, err := h.container(somePod, someContainer)
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Equal(t, []int{7, 12}, processes(filepath.Dir(got)))

			_, err = h.container(otherPod, someContainer)
			require.ErrorIs(t, err, errGone)
			require.NoError(t, os.MkdirAll(filepath.Join(h.Dir, other), 0o700))
			_, err = h.container(otherPod, someContainer)
			require.ErrorIs(t, err, errGone)
		})
	}
}

func TestAnUnreadableHierarchyIsNotAMissingPod(t *testing.T) {
	_, err := hierarchy{cgroupinfo.Mount{Dir: filepath.Join(t.TempDir(), "absent")}}.pod(somePod)
	require.Error(t, err)
	require.NotErrorIs(t, err, errGone)
}

func TestCgroupDirs(t *testing.T) {
	v1 := parseHierarchies(`36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw
37 36 0:33 /docker/x /sys/fs/cgroup/cpu,cpuacct rw shared:4 - cgroup cgroup rw,cpu,cpuacct
45 36 0:41 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd
`)
	require.ElementsMatch(t,
		[]string{"/proc/1/root/sys/fs/cgroup/systemd/init.scope", "/proc/1/root/sys/fs/cgroup/cpu,cpuacct"},
		cgroupDirs(v1, "9:name=systemd:/init.scope\n2:cpu,cpuacct:/docker/x\n0::/\n"))

	v2 := parseHierarchies("30 24 0:26 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n")
	require.Equal(t, []string{"/proc/1/root/sys/fs/cgroup/init.scope"}, cgroupDirs(v2, "0::/init.scope\n"))
}

func TestAMountOfAPartOfTheTreeServesOnlyThatPart(t *testing.T) {
	all := parseHierarchies(`302 290 0:41 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,name=systemd
303 290 0:38 / /sys/fs/cgroup/freezer rw - cgroup cgroup rw,freezer
245 302 0:41 /kubelet.slice /sys/fs/cgroup/systemd/kubelet.slice rw - cgroup cgroup rw,name=systemd
246 303 0:38 /kubelet /sys/fs/cgroup/freezer/kubelet rw - cgroup cgroup rw,freezer
247 303 0:38 /kubelet.slice /sys/fs/cgroup/freezer/kubelet.slice rw - cgroup cgroup rw,freezer
`)
	require.ElementsMatch(t, []string{"/proc/1/root/sys/fs/cgroup/systemd/init.scope", "/proc/1/root/sys/fs/cgroup/freezer/kubelet-other"},
		cgroupDirs(all, "9:name=systemd:/init.scope\n6:freezer:/kubelet-other\n"))
	freezer, err := freezerAmong(all)
	require.NoError(t, err)
	require.Equal(t, "/proc/1/root/sys/fs/cgroup/freezer", freezer.Dir)
}
