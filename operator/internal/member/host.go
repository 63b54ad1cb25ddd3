package member

import (
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/version"
)

const tunables = "GLIBC_TUNABLES"

// fitHost sets mongod's environment for the node, and returns its arguments for the pod's network. In the pod's
// template neither could be known, and a change to that would restart every member.
func fitHost(args []string) ([]string, error) {
	var host unix.Utsname
	if err := unix.Uname(&host); err != nil {
		return nil, err
	}
	if err := os.Setenv(tunables, tunablesFor(unix.ByteSliceToString(host.Release[:]), os.Getenv(tunables))); err != nil {
		return nil, err
	}
	addresses, err := net.InterfaceAddrs()
	if slices.ContainsFunc(addresses, isPodIPv6) {
		args = append(args, "--ipv6")
	}
	return args, err
}

// tunablesFor drops a setting of the official images. It lets mongod's allocator use the kernel's restartable
// sequences in a way that Linux 6.19 broke, so that mongod there refuses to start, or crashes.
func tunablesFor(kernel, given string) string {
	if v, err := version.ParseGeneric(kernel); err == nil && v.LessThan(version.MajorMinor(6, 19)) {
		return given
	}
	return strings.Join(slices.DeleteFunc(strings.Split(given, ":"), func(s string) bool { return s == "glibc.pthread.rseq=0" }), ":")
}

func isPodIPv6(a net.Addr) bool {
	network, ok := a.(*net.IPNet)
	return ok && network.IP.To4() == nil && network.IP.IsGlobalUnicast()
}
