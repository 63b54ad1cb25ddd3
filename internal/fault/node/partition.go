package node

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/nftables/expr"
)

// Streams says that a member talks only to those that it streams from or to.
type Streams struct {
	// Service has the addresses by which a replica may know its primary. The pod never sees the one behind them.
	Service []netip.Addr `json:"service,omitempty"`
}

// partition drops all packets between a pod and its peers.
type partition struct {
	firewall
	peers   [][]netip.Addr
	streams bool
}

func openPartition(r Request) (toggle, error) {
	f, err := openFirewall(r)
	p := &partition{f, r.Peers, r.Streams != nil}
	if p.streams && len(r.Streams.Service) > 0 {
		p.peers = append(slices.Clone(r.Peers), r.Streams.Service)
	}
	return p, err
}

func (p *partition) apply(context.Context) error {
	return p.add(func(d direction) (rules [][]expr.Any) {
		for _, peer := range slices.Concat(p.peers...) {
			rules = append(rules, slices.Concat(d.with(peer), countAndDrop()))
		}
		return rules
	})
}

func (p *partition) state() (Report, error) {
	if absent, err := p.absent(); absent != "" || err != nil {
		return Report{Detail: absent}, err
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
		Effective: !slices.Contains(dropped, 0) || p.streams && slices.Max(dropped) > 0,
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
		byRule, err := p.counts(d)
		if err != nil {
			return nil, err
		}
		if len(byRule) != len(peerOfRule) {
			return nil, fmt.Errorf("chain %s has %d rules for %d addresses", d.name, len(byRule), len(peerOfRule))
		}
		for i, packets := range byRule {
			counts[peerOfRule[i]] += packets
		}
	}
	return counts, nil
}
