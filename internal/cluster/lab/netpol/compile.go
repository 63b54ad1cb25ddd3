// Package netpol enforces NetworkPolicy in the lab, as nftables rules on every node.
package netpol

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Endpoint is a pod at its address.
type Endpoint struct {
	IP        netip.Addr
	Namespace string
	Labels    labels.Set
	Ports     []corev1.ContainerPort
}

// state is all that the rules depend on.
type state struct {
	policies   []networkingv1.NetworkPolicy
	endpoints  []Endpoint
	namespaces map[string]labels.Set
}

// ruleset holds the rules of the two chains. In each, "return" lets a connection go on and a last
// rule drops the rest of what concerns isolated pods, so a connection needs the consent of both.
type ruleset struct{ egress, ingress []string }

// Packets are judged after a Service's address has become a pod's. Nothing hooks the output path, so
// a node always reaches its own pods, as its kubelet's probes must.
const scriptFormat = `add table ip assay-policy
flush table ip assay-policy
table ip assay-policy {
	chain egress {
		%s
	}
	chain ingress {
		%s
	}
	chain forward {
		type filter hook forward priority filter + 10
		ct state established,related accept
		jump egress
		jump ingress
	}
	chain input {
		type filter hook input priority filter + 10
		ct state established,related accept
		jump egress
	}
}
`

// script is input for nft that replaces the rules in one transaction.
func (r ruleset) script() string {
	return fmt.Sprintf(scriptFormat, strings.Join(r.egress, "\n\t\t"), strings.Join(r.ingress, "\n\t\t"))
}

// chain gathers one direction's rules. own and peer match the isolated pod and the other end.
type chain struct {
	own, peer string
	rules     []string
	isolated  []Endpoint
}

const (
	source      = "ip saddr"
	destination = "ip daddr"
)

// compile is pure, and expects policies as an apiserver returns them: valid, and with policyTypes set.
func compile(s state) ruleset {
	egress, ingress := chain{own: source, peer: destination}, chain{own: destination, peer: source}
	for _, policy := range s.policies {
		selected := filter(s.endpoints, func(e Endpoint) bool {
			return e.Namespace == policy.Namespace && matches(&policy.Spec.PodSelector, e.Labels)
		})
		if len(selected) == 0 {
			continue
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			egress.isolated = append(egress.isolated, selected...)
			for _, rule := range policy.Spec.Egress {
				egress.allow(selected, s.peers(policy.Namespace, rule.To), rule.Ports)
			}
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			ingress.isolated = append(ingress.isolated, selected...)
			for _, rule := range policy.Spec.Ingress {
				ingress.allow(selected, s.peers(policy.Namespace, rule.From), rule.Ports)
			}
		}
	}
	return ruleset{egress: egress.finish(), ingress: ingress.finish()}
}

func (c *chain) allow(selected []Endpoint, peers []peer, ports []networkingv1.NetworkPolicyPort) {
	for _, p := range peers {
		ends := []string{c.own + " " + addresses(selected)}
		for _, condition := range p.conditions {
			ends = append(ends, c.peer+" "+condition)
		}
		receivers := selected
		if c.peer == destination {
			receivers = p.pods
		}
		if len(ports) == 0 {
			c.rules = append(c.rules, strings.Join(ends, " ")+" return")
		}
		for _, port := range ports {
			for _, match := range portMatches(port, receivers) {
				c.rules = append(c.rules, strings.Join(ends, " ")+" "+match+" return")
			}
		}
	}
}

func (c *chain) finish() []string {
	if len(c.isolated) == 0 {
		return nil
	}
	// No policy keeps a pod from itself, which it can reach by way of a Service.
	self := set(c.isolated, func(ip netip.Addr) string { return fmt.Sprintf("%s . %s", ip, ip) })
	return append(c.rules, source+" . "+destination+" "+self+" return", c.own+" "+addresses(c.isolated)+" drop")
}

// peer is a set of addresses: the conditions that an address must meet, and the pods that do.
type peer struct {
	conditions []string
	pods       []Endpoint
}

// peers leaves out those that nothing matches. An empty list in a policy means everyone.
func (s state) peers(namespace string, wanted []networkingv1.NetworkPolicyPeer) []peer {
	if len(wanted) == 0 {
		return []peer{{pods: s.endpoints}}
	}
	var peers []peer
	for _, want := range wanted {
		if want.IPBlock != nil {
			peers = append(peers, s.block(want.IPBlock)...)
			continue
		}
		pods := filter(s.endpoints, func(e Endpoint) bool {
			inNamespace := e.Namespace == namespace
			if want.NamespaceSelector != nil {
				inNamespace = matches(want.NamespaceSelector, s.namespaces[e.Namespace])
			}
			return inNamespace && (want.PodSelector == nil || matches(want.PodSelector, e.Labels))
		})
		if len(pods) > 0 {
			peers = append(peers, peer{conditions: []string{addresses(pods)}, pods: pods})
		}
	}
	return peers
}

// block returns no peer for a range that is not plain IPv4, the lab's only family.
func (s state) block(block *networkingv1.IPBlock) []peer {
	p := peer{pods: s.endpoints}
	for i, cidr := range append([]string{block.CIDR}, block.Except...) {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil || !prefix.Addr().Is4() {
			return nil
		}
		inside, condition := i == 0, prefix.Masked().String()
		if !inside {
			condition = "!= " + condition
		}
		p.conditions = append(p.conditions, condition)
		p.pods = filter(p.pods, func(e Endpoint) bool { return prefix.Contains(e.IP) == inside })
	}
	return []peer{p}
}

// portMatches gives one match for a numbered port, and one for each number that receivers give a name.
func portMatches(port networkingv1.NetworkPolicyPort, receivers []Endpoint) []string {
	protocol := ptr.Deref(port.Protocol, corev1.ProtocolTCP)
	name := strings.ToLower(string(protocol))
	switch {
	case port.Port == nil:
		return []string{"meta l4proto " + name}
	case port.Port.Type == intstr.Int && port.EndPort != nil && *port.EndPort > port.Port.IntVal:
		return []string{fmt.Sprintf("%s dport %d-%d", name, port.Port.IntVal, *port.EndPort)}
	case port.Port.Type == intstr.Int:
		return []string{fmt.Sprintf("%s dport %d", name, port.Port.IntVal)}
	}
	byNumber := map[int32][]Endpoint{}
	for _, e := range receivers {
		for _, p := range e.Ports {
			if p.Name == port.Port.StrVal && cmp.Or(p.Protocol, corev1.ProtocolTCP) == protocol {
				byNumber[p.ContainerPort] = append(byNumber[p.ContainerPort], e)
			}
		}
	}
	var found []string
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		found = append(found, fmt.Sprintf("%s %s %s dport %d", destination, addresses(byNumber[number]), name, number))
	}
	return found
}

func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func filter(endpoints []Endpoint, keep func(Endpoint) bool) []Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e Endpoint) bool { return !keep(e) })
}

func addresses(endpoints []Endpoint) string { return set(endpoints, netip.Addr.String) }

// set writes an nftables set with one element for each distinct address, in order.
func set(endpoints []Endpoint, element func(netip.Addr) string) string {
	var ips []netip.Addr
	for _, e := range endpoints {
		ips = append(ips, e.IP)
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	var elements []string
	for _, ip := range slices.Compact(ips) {
		elements = append(elements, element(ip))
	}
	return "{ " + strings.Join(elements, ", ") + " }"
}
