package node

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// Spared is what an isolation lets through, apart from the pod's loopback.
type Spared struct {
	// Client is the address of the one pod that stays on the isolated side.
	Client netip.Addr `json:"client"`
	// Ports are the pod's own, on which the node's kubelet probes it.
	Ports []uint16 `json:"ports,omitempty"`
}

// isolation drops all of a pod's packets that are not spared.
type isolation struct {
	firewall
	spared Spared
}

func openIsolation(r Request) (toggle, error) {
	f, err := openFirewall(r)
	return &isolation{f, *r.Spared}, err
}

func (i *isolation) apply(context.Context) error {
	own, err := nodeAddresses()
	if err != nil {
		return err
	}
	return i.add(func(d direction) [][]expr.Any {
		rules := [][]expr.Any{
			metaIs(d.device, binary.NativeEndian.AppendUint16(nil, unix.ARPHRD_LOOPBACK)...),
			// IPv6 finds its neighbours so, as IPv4 does by ARP, which the table never sees.
			metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_ICMPV6),
			d.with(i.spared.Client),
		}
		for _, address := range own {
			for _, port := range i.spared.Ports {
				rules = append(rules, slices.Concat(d.with(address), metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_TCP),
					payloadIs(expr.PayloadBaseTransportHeader, d.port, binary.BigEndian.AppendUint16(nil, port))))
			}
		}
		for n := range rules {
			rules[n] = append(rules[n], &expr.Verdict{Kind: expr.VerdictAccept})
		}
		return append(rules, countAndDrop())
	})
}

// nodeAddresses returns those from which the kubelet may come. Which one it uses depends on the network plugin.
func nodeAddresses() ([]netip.Addr, error) {
	network, err := os.Open("/proc/1/ns/net")
	if err != nil {
		return nil, err
	}
	defer network.Close()
	var found []net.Addr
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // For good: the thread ends with this goroutine.
		err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			found, err = net.InterfaceAddrs()
		}
		done <- err
	}()
	if err := <-done; err != nil {
		return nil, fmt.Errorf("list the node's addresses: %w", err)
	}
	var addresses []netip.Addr
	for _, a := range found {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses), nil
}

func (i *isolation) state() (Report, error) {
	if absent, err := i.absent(); absent != "" || err != nil {
		return Report{Detail: absent}, err
	}
	var dropped []uint64
	for _, d := range directions {
		counts, err := i.counts(d)
		if err != nil {
			return Report{}, err
		} else if len(counts) != 1 {
			return Report{}, fmt.Errorf("chain %s has %d rules that drop, and not one", d.name, len(counts))
		}
		dropped = append(dropped, counts[0])
	}
	return Report{
		Holds: true, Effective: !slices.Contains(dropped, 0),
		Detail: fmt.Sprintf("nftables table %s spares the client %s and the node on the ports %v, and has dropped %d packets to the pod and %d from it",
			i.table.Name, i.spared.Client, i.spared.Ports, dropped[0], dropped[1]),
	}, nil
}
