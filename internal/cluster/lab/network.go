package lab

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const uplinkName = "eth0"

// makeBridge sets up the lab's outer network. It has no default route and no link to the host.
func makeBridge(nodes []node) error {
	if err := initNamespace(); err != nil {
		return err
	}
	attrs := netlink.NewLinkAttrs()
	// With no address of its own a bridge takes its lowest port's, and so changes as nodes join.
	attrs.Name, attrs.HardwareAddr = bridgeName, net.HardwareAddr{0x02, 0, 0, 0, 0, 1}
	if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attrs}); err != nil {
		return fmt.Errorf("add a bridge: %w", err)
	}
	if err := linkUp(bridgeName, controlIP, dnsIP); err != nil {
		return err
	}
	return routePods(nodes, 0)
}

// attachToBridge joins the network namespace of a node's first process to the bridge.
func attachToBridge(n node, pid int) error {
	bridge, err := netlink.LinkByName(bridgeName)
	if err != nil {
		return err
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MasterIndex = n.name(), bridge.Attrs().Index
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerNamespace = uplinkName, netlink.NsPid(pid)
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("add a veth pair for %s: %w", n.name(), err)
	}
	return linkUp(n.name())
}

// connect sets up the node's side. Its default route leads only to the bridge.
func (n node) connect(nodes []node) error {
	if err := errors.Join(initNamespace(), linkUp(uplinkName, n.ip().String())); err != nil {
		return err
	}
	if err := netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(controlIP)}); err != nil {
		return fmt.Errorf("add the default route: %w", err)
	}
	return routePods(nodes, n)
}

// initNamespace writes sysctls that belong to the current network namespace alone.
func initNamespace() error {
	for _, name := range []string{"ipv4/ip_forward", "ipv6/conf/all/disable_ipv6"} {
		if err := os.WriteFile("/proc/sys/net/"+name, []byte("1"), 0o644); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return linkUp("lo")
}

func linkUp(name string, addresses ...string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("link %s: %w", name, err)
	}
	for _, address := range addresses {
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(address), Mask: net.CIDRMask(24, 32)}}); err != nil {
			return fmt.Errorf("give %s the address %s: %w", name, address, err)
		}
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return fmt.Errorf("bring the link %s up: %w", name, err)
	}
	return nil
}

// routePods adds a route to the pods of every node but one.
func routePods(nodes []node, except node) error {
	for _, n := range nodes {
		if n == except {
			continue
		}
		pods := &net.IPNet{IP: n.podRange().Addr().AsSlice(), Mask: net.CIDRMask(n.podRange().Bits(), 32)}
		if err := netlink.RouteAdd(&netlink.Route{Dst: pods, Gw: n.ip().AsSlice()}); err != nil {
			return fmt.Errorf("add the route to %s: %w", pods, err)
		}
	}
	return nil
}

// loadRules runs an nft script on every node.
func loadRules(running []runningNode, script string) error {
	var group errgroup.Group
	for _, n := range running {
		group.Go(func() error {
			runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
			namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", n.pid))
			if err != nil {
				return err
			}
			defer namespace.Close()
			if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
				return fmt.Errorf("enter the network of %s: %w", n.name(), err)
			}
			cmd := exec.Command(binDir+"/nft", "-f", "-")
			cmd.Stdin = strings.NewReader(script)
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("nft on %s: %w\n%s", n.name(), err, output)
			}
			return nil
		})
	}
	return group.Wait()
}

// forward passes each of a listener's connections on to an address inside the lab.
func forward(listener net.Listener, address string) error {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer outer.Close()
			inner, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			defer inner.Close()
			go func() {
				_, _ = io.Copy(inner, outer)
				_ = inner.(*net.TCPConn).CloseWrite()
			}()
			_, _ = io.Copy(outer, inner)
		}()
	}
}
