package preflight

import (
	"errors"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
)

func TestAllCausesAtOnce(t *testing.T) {
	good := Host{Platform: "linux/amd64", Free: DefaultMinScratch, Memory: minMemory}
	require.NoError(t, Refusal(good.Judge(DefaultMinScratch, 0)))

	bad := Host{Platform: "linux/arm64", Scratch: "/s", Free: DefaultMinScratch - 1, Memory: 1 << 30, Privileges: errors.New("running as user 7")}
	require.Regexp(t, `(?s)linux/arm64.*at least 16 GiB \(17179869184 bytes\).*17179869183 bytes\) free in /s.*--min-scratch.*1.0 GiB.*user 7.*sudo`,
		Refusal(bad.Judge(DefaultMinScratch, 0)).Error())

	good.FreeErr = errors.New("unreadable")
	require.ErrorContains(t, Refusal(good.Judge(0, 0)), "unreadable")
}

func TestMemoryHonoursCgroupLimits(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	for want, files := range map[int64]fstest.MapFS{
		8 << 20: {"proc/self/cgroup": file("0::/a\n"), "sys/fs/cgroup/a/memory.max": file("max\n")},
		1000:    {"proc/self/cgroup": file("0::/a/b\n"), "sys/fs/cgroup/a/memory.max": file("1000\n")},
		2000:    {"proc/self/cgroup": file("1:cpu:/\n4:memory:/a\n"), "sys/fs/cgroup/memory/a/memory.limit_in_bytes": file("2000\n")},
	} {
		files["proc/meminfo"] = file("MemTotal: 9999 kB\nMemAvailable:   8192 kB\n")
		got, err := availableMemory(files)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestPrivileges(t *testing.T) {
	with := func(caps string) fstest.MapFS {
		return fstest.MapFS{"proc/self/status": {Data: []byte("CapEff:\t" + caps + "\n")}}
	}
	require.NoError(t, privileges(with("000001ffffffffff"), 0))
	require.ErrorContains(t, privileges(with("000001ffffffffff"), 1000), "user 1000")
	require.ErrorContains(t, privileges(with("00000000a80425fb"), 0), "CAP_NET_ADMIN, CAP_SYS_PTRACE, CAP_SYS_ADMIN")
}

func TestNodes(t *testing.T) {
	node := func(name, arch string, holding ...corev1.NodeConditionType) corev1.Node {
		n := corev1.Node{}
		n.Name, n.Status.NodeInfo.Architecture = name, arch
		for _, c := range holding {
			n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: c, Status: corev1.ConditionTrue})
		}
		return n
	}
	a := node("a", "amd64", corev1.NodeReady)
	require.True(t, Nodes([]corev1.Node{a, node("b", "amd64", corev1.NodeReady)}, 0).OK)
	require.False(t, Nodes([]corev1.Node{a}, 0).OK)
	got := Nodes([]corev1.Node{a, node("b", "arm64", corev1.NodeDiskPressure)}, 0)
	require.False(t, got.OK)
	require.Equal(t, "node b is arm64; node b reports DiskPressure and is not Ready", got.Observed)

	tainted, cordoned, shy := node("t", "arm64"), node("c", "arm64"), node("s", "amd64", corev1.NodeReady)
	tainted.Spec.Taints, cordoned.Spec.Unschedulable = []corev1.Taint{{Effect: corev1.TaintEffectNoSchedule}}, true
	shy.Spec.Taints = []corev1.Taint{{Effect: corev1.TaintEffectPreferNoSchedule}}
	require.Equal(t, []corev1.Node{a, shy}, Workers([]corev1.Node{a, tainted, cordoned, shy}))
	shy.Status.NodeInfo.OperatingSystem = "windows"
	require.Equal(t, "node s runs windows", Nodes([]corev1.Node{a, shy}, 0).Observed)
}

func TestMoreNodesNeedMore(t *testing.T) {
	host := Host{Memory: minMemory}
	require.True(t, host.JudgeMemory(1).OK)
	require.True(t, host.JudgeMemory(DefaultNodes).OK)
	require.Contains(t, Refusal([]evidence.Reading{host.JudgeMemory(6)}).Error(), "memory: needs at least 5.0 GiB")

	one := []corev1.Node{{Status: corev1.NodeStatus{
		NodeInfo: corev1.NodeSystemInfo{Architecture: "amd64"}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}}
	require.True(t, Nodes(one, 1).OK)
	require.Contains(t, Refusal([]evidence.Reading{Nodes(one, 7)}).Error(), "needs at least 7 Ready amd64 nodes without disk, memory or PID pressure; found: too few nodes (1)")
}
