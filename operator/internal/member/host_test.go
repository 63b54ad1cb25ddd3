package member

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheAllocatorKeepsItsTunableOnlyOnAnOlderKernel(t *testing.T) {
	const given = "glibc.malloc.check=1:glibc.pthread.rseq=0"
	for kernel, want := range map[string]string{
		"5.15.0-1051-aws": given, "6.18.9+": given, "6.19.0": "glibc.malloc.check=1", "7.0.4+deb13-amd64": "glibc.malloc.check=1",
	} {
		require.Equal(t, want, tunablesFor(kernel, given), kernel)
	}
}

func TestOnlyAnAddressThatOthersCanReachTurnsIPv6On(t *testing.T) {
	for address, want := range map[string]bool{"10.0.0.7": false, "::1": false, "fe80::1": false, "fd00:10:244::7": true, "2001:db8::7": true} {
		require.Equal(t, want, isPodIPv6(&net.IPNet{IP: net.ParseIP(address)}), address)
	}
}
