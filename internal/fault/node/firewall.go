package node

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
)

// firewall holds a fault's rules. They are a table of their own inside the pod's network namespace, so
// they touch nothing of the node's, outlast a restart of a container, and go when the pod goes.
type firewall struct {
	conn  *nftables.Conn
	table *nftables.Table
}

type direction struct {
	name string
	hook *nftables.ChainHook
	// v4 and v6 are the offsets of the peer's address in the IP header, and port that of the pod's own port in the TCP header.
	v4, v6, port uint32
	device       expr.MetaKey
}

var directions = []direction{
	{"from-peers", nftables.ChainHookInput, 12, 8, 2, expr.MetaKeyIIFTYPE},
	{"to-peers", nftables.ChainHookOutput, 16, 24, 0, expr.MetaKeyOIFTYPE},
}

// with matches the packets whose other end is peer.
func (d direction) with(peer netip.Addr) []expr.Any {
	family, offset := nftables.TableFamilyIPv4, d.v4
	if peer.Is6() {
		family, offset = nftables.TableFamilyIPv6, d.v6
	}
	return slices.Concat(metaIs(expr.MetaKeyNFPROTO, byte(family)), payloadIs(expr.PayloadBaseNetworkHeader, offset, peer.AsSlice()))
}

func metaIs(key expr.MetaKey, value ...byte) []expr.Any {
	return []expr.Any{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func payloadIs(base expr.PayloadBase, offset uint32, value []byte) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(value))},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value},
	}
}

func countAndDrop() []expr.Any {
	return []expr.Any{&expr.Counter{}, &expr.Verdict{Kind: expr.VerdictDrop}}
}

func openFirewall(r Request) (firewall, error) {
	network, err := podNetwork(r.PodUID)
	if err != nil {
		return firewall{}, err
	}
	defer network.Close()
	conn, err := nftables.New(nftables.WithNetNSFd(int(network.Fd())), nftables.AsLasting())
	if err != nil {
		return firewall{}, fmt.Errorf("open nftables in the pod's network: %w", err)
	}
	return firewall{conn, &nftables.Table{Name: "assay-" + r.ID, Family: nftables.TableFamilyINet}}, nil
}

// podNetwork opens the network namespace of a pod's processes, which must not be the node's own.
// The network outlives any one container, so the pod is enough to find it again.
func podNetwork(uid string) (*os.File, error) {
	hierarchy, err := freezerHierarchy()
	if err != nil {
		return nil, err
	}
	cgroup, err := hierarchy.pod(uid)
	if err != nil {
		return nil, err
	}
	nodes, err := os.Stat("/proc/1/ns/net")
	if err != nil {
		return nil, fmt.Errorf("pod %s: %w", uid, err)
	}
	refusal := fmt.Errorf("its processes are %w", errGone)
	for _, pid := range processes(cgroup) {
		network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
		if err != nil {
			continue // The process has ended.
		}
		if info, err := network.Stat(); err == nil && !os.SameFile(info, nodes) {
			return network, nil
		}
		_ = network.Close()
		refusal = errors.New("it shares the node's network, which a partition must not touch")
	}
	return nil, fmt.Errorf("pod %s: %w", uid, refusal)
}

// add adds the rules of both directions in one transaction.
func (f firewall) add(rules func(direction) [][]expr.Any) error {
	f.conn.AddTable(f.table)
	for _, d := range directions {
		chain := f.conn.AddChain(&nftables.Chain{
			Name: d.name, Table: f.table, Type: nftables.ChainTypeFilter, Hooknum: d.hook, Priority: nftables.ChainPriorityRaw,
		})
		for _, rule := range rules(d) {
			f.conn.AddRule(&nftables.Rule{Table: f.table, Chain: chain, Exprs: rule})
		}
	}
	if err := f.conn.Flush(); err != nil {
		return fmt.Errorf("add the fault's rules: %w", err)
	}
	return nil
}

// undo adds the table before it deletes it, in one transaction, so that it need not exist.
func (f firewall) undo() error {
	f.conn.AddTable(f.table)
	f.conn.DelTable(f.table)
	if err := f.conn.Flush(); err != nil {
		return fmt.Errorf("delete the fault's rules: %w", err)
	}
	return nil
}

// absent says so if the table is not there.
func (f firewall) absent() (string, error) {
	tables, err := f.conn.ListTablesOfFamily(f.table.Family)
	if err != nil {
		return "", fmt.Errorf("list the pod's nftables: %w", err)
	}
	if !slices.ContainsFunc(tables, func(t *nftables.Table) bool { return t.Name == f.table.Name }) {
		return "the pod has no nftables table " + f.table.Name, nil
	}
	return "", nil
}

// counts returns the packets of each rule that counts them.
func (f firewall) counts(d direction) (packets []uint64, _ error) {
	rules, err := f.conn.GetRules(f.table, &nftables.Chain{Name: d.name, Table: f.table})
	if err != nil {
		return nil, fmt.Errorf("read the fault's rules: %w", err)
	}
	for _, rule := range rules {
		for _, e := range rule.Exprs {
			if counter, ok := e.(*expr.Counter); ok {
				packets = append(packets, counter.Packets)
			}
		}
	}
	return packets, nil
}

func (f firewall) Close() error { return f.conn.CloseLasting() }
