package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
)

// partition drops all packets between a pod and its peers. Its rules are a table of their own inside
// the pod's network namespace, so they touch nothing of the node's and go when the pod goes.
type partition struct {
	conn  *nftables.Conn
	table *nftables.Table
	peers [][]netip.Addr
}

var directions = []struct {
	name string
	hook *nftables.ChainHook
	// v4 and v6 are the offsets of the peer's address in the IP header.
	v4, v6 uint32
}{
	{"from-peers", nftables.ChainHookInput, 12, 8},
	{"to-peers", nftables.ChainHookOutput, 16, 24},
}

func openPartition(r Request) (toggle, error) {
	network, err := podNetwork(r.PodUID)
	if err != nil {
		return nil, err
	}
	defer network.Close()
	conn, err := nftables.New(nftables.WithNetNSFd(int(network.Fd())), nftables.AsLasting())
	if err != nil {
		return nil, fmt.Errorf("open nftables in the pod's network: %w", err)
	}
	return &partition{conn, &nftables.Table{Name: "assay-" + r.ID, Family: nftables.TableFamilyINet}, r.Peers}, nil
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

// apply adds all rules in one transaction.
func (p *partition) apply(context.Context) error {
	p.conn.AddTable(p.table)
	for _, d := range directions {
		chain := p.conn.AddChain(&nftables.Chain{
			Name: d.name, Table: p.table, Type: nftables.ChainTypeFilter, Hooknum: d.hook, Priority: nftables.ChainPriorityRaw,
		})
		for _, peer := range slices.Concat(p.peers...) {
			family, offset := nftables.TableFamilyIPv4, d.v4
			if peer.Is6() {
				family, offset = nftables.TableFamilyIPv6, d.v6
			}
			p.conn.AddRule(&nftables.Rule{Table: p.table, Chain: chain, Exprs: []expr.Any{
				&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1},
				&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{byte(family)}},
				&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: uint32(peer.BitLen() / 8)},
				&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: peer.AsSlice()},
				&expr.Counter{},
				&expr.Verdict{Kind: expr.VerdictDrop},
			}})
		}
	}
	if err := p.conn.Flush(); err != nil {
		return fmt.Errorf("add the partition's rules: %w", err)
	}
	return nil
}

// undo adds the table before it deletes it, in one transaction, so that it need not exist.
func (p *partition) undo() error {
	p.conn.AddTable(p.table)
	p.conn.DelTable(p.table)
	if err := p.conn.Flush(); err != nil {
		return fmt.Errorf("delete the partition's rules: %w", err)
	}
	return nil
}

func (p *partition) state() (Report, error) {
	tables, err := p.conn.ListTablesOfFamily(p.table.Family)
	if err != nil {
		return Report{}, fmt.Errorf("list the pod's nftables: %w", err)
	}
	if !slices.ContainsFunc(tables, func(t *nftables.Table) bool { return t.Name == p.table.Name }) {
		return Report{Detail: "the pod has no nftables table " + p.table.Name}, nil
	}
	dropped, err := p.dropped()
	if err != nil {
		return Report{}, err
	}
	counts := make([]string, len(p.peers))
	for i, peer := range p.peers {
		counts[i] = fmt.Sprintf("%d with %v", dropped[i], peer)
	}
	return Report{
		Holds:     true,
		Effective: !slices.Contains(dropped, 0),
		Detail:    fmt.Sprintf("nftables table %s has dropped packets: %s", p.table.Name, strings.Join(counts, ", ")),
	}, nil
}

// dropped counts the packets dropped for each peer, in both directions.
func (p *partition) dropped() ([]uint64, error) {
	var peerOfRule []int
	for i, addresses := range p.peers {
		peerOfRule = append(peerOfRule, slices.Repeat([]int{i}, len(addresses))...)
	}
	counts := make([]uint64, len(p.peers))
	for _, d := range directions {
		rules, err := p.conn.GetRules(p.table, &nftables.Chain{Name: d.name, Table: p.table})
		if err != nil {
			return nil, fmt.Errorf("read the partition's rules: %w", err)
		}
		if len(rules) != len(peerOfRule) {
			return nil, fmt.Errorf("chain %s has %d rules for %d addresses", d.name, len(rules), len(peerOfRule))
		}
		for i, rule := range rules {
			for _, e := range rule.Exprs {
				if counter, ok := e.(*expr.Counter); ok {
					counts[peerOfRule[i]] += counter.Packets
				}
			}
		}
	}
	return counts, nil
}

func (p *partition) Close() error { return p.conn.CloseLasting() }
