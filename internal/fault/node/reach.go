package node

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// silence is how long a peer must leave a connection unanswered. It covers one repeated SYN.
const silence = 1500 * time.Millisecond

// reach tries to connect to each address from inside the pod's network.
func reach(r Request) (Report, error) {
	network, err := podNetwork(r.PodUID)
	if err != nil {
		return Report{}, err
	}
	defer network.Close()
	runtime.LockOSThread() // For good: the thread stays in the pod's network, and the process ends next.
	if err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err != nil {
		return Report{}, fmt.Errorf("enter the network of pod %s: %w", r.PodUID, err)
	}
	return connectAll(r.Reach)
}

// connectAll asks the kernel what became of each attempt. A net.Dialer would report a time-out also
// when this process was merely kept waiting, and so take a busy node for a partition.
func connectAll(addresses []netip.AddrPort) (Report, error) {
	sockets, outcomes := make([]int, len(addresses)), make([]error, len(addresses))
	for i, address := range addresses {
		family, peer := sockaddr(address)
		socket, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return Report{}, fmt.Errorf("open a socket: %w", err)
		}
		defer unix.Close(socket) //nolint:errcheck // nothing was written
		sockets[i], outcomes[i] = socket, unix.Connect(socket, peer)
	}
	var report Report
	deadline := time.Now().Add(silence)
	for i, err := range outcomes {
		if errors.Is(err, unix.EINPROGRESS) {
			err = awaitConnected(sockets[i], deadline)
		}
		switch {
		case err == nil, errors.Is(err, unix.ECONNREFUSED):
			report.Answered = append(report.Answered, addresses[i])
		case errors.Is(err, os.ErrDeadlineExceeded):
			report.Silent = append(report.Silent, addresses[i])
		default:
			return Report{}, fmt.Errorf("connect to %s: %w", addresses[i], err)
		}
	}
	return report, nil
}

func sockaddr(a netip.AddrPort) (family int, peer unix.Sockaddr) {
	if a.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func awaitConnected(socket int, deadline time.Time) error {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLOUT}}, int(max(time.Until(deadline), 0).Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case ready == 0:
			return os.ErrDeadlineExceeded
		}
		code, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ERROR)
		if err == nil && code != 0 {
			return unix.Errno(code)
		}
		return err
	}
}
