package netpol

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

func endpoint(ip, namespace, app string, ports ...corev1.ContainerPort) Endpoint {
	return Endpoint{IP: netip.MustParseAddr(ip), Namespace: namespace, Labels: labels.Set{"app": app}, Ports: ports}
}

// world holds the given policies, all in namespace a.
func world(t *testing.T, specs ...string) state {
	t.Helper()
	s := state{
		namespaces: map[string]labels.Set{"a": {"team": "a"}, "b": {"team": "b"}},
		endpoints: []Endpoint{
			endpoint("1.0.0.4", "b", "db", corev1.ContainerPort{Name: "data", ContainerPort: 81}),
			endpoint("1.0.0.1", "a", "db", corev1.ContainerPort{Name: "data", ContainerPort: 80}),
			endpoint("1.0.0.2", "a", "web"),
			endpoint("1.0.0.3", "b", "web"),
		},
	}
	for _, spec := range specs {
		var policy networkingv1.NetworkPolicy
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &policy.Spec))
		policy.Namespace = "a"
		s.policies = append(s.policies, policy)
	}
	return s
}

func TestIngress(t *testing.T) {
	for title, c := range map[string]struct {
		rules string
		want  []string
	}{
		"no rule":        {`[]`, nil},
		"an empty rule":  {`[{}]`, []string{"return"}},
		"pods":           {`[{from: [{podSelector: {matchLabels: {app: web}}}]}]`, []string{"ip saddr { 1.0.0.2 } return"}},
		"no such pods":   {`[{from: [{podSelector: {matchLabels: {app: none}}}]}]`, nil},
		"an expression":  {`[{from: [{podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}}]}]`, []string{"ip saddr { 1.0.0.2 } return"}},
		"a namespace":    {`[{from: [{namespaceSelector: {matchLabels: {team: b}}}]}]`, []string{"ip saddr { 1.0.0.3, 1.0.0.4 } return"}},
		"both selectors": {`[{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: web}}}]}]`, []string{"ip saddr { 1.0.0.2, 1.0.0.3 } return"}},
		"either selector": {
			`[{from: [{namespaceSelector: {matchLabels: {team: b}}}, {podSelector: {matchLabels: {app: web}}}]}]`,
			[]string{"ip saddr { 1.0.0.3, 1.0.0.4 } return", "ip saddr { 1.0.0.2 } return"},
		},
		"a block": {
			`[{from: [{ipBlock: {cidr: 1.0.0.9/8, except: [1.1.0.0/16, 1.0.0.3/32]}}]}]`,
			[]string{"ip saddr 1.0.0.0/8 ip saddr != 1.1.0.0/16 ip saddr != 1.0.0.3/32 return"},
		},
		"an IPv6 block": {`[{from: [{ipBlock: {cidr: "::/0"}}]}]`, nil},
		"ports": {
			`[{ports: [{port: 80}, {protocol: UDP, port: 50, endPort: 60}, {port: 7, endPort: 7}, {protocol: SCTP}]}]`,
			[]string{"tcp dport 80 return", "udp dport 50-60 return", "tcp dport 7 return", "meta l4proto sctp return"},
		},
		"a named port":           {`[{ports: [{port: data}]}]`, []string{"ip daddr { 1.0.0.1 } tcp dport 80 return"}},
		"a name that none has":   {`[{ports: [{port: other}]}]`, nil},
		"a name, wrong protocol": {`[{ports: [{port: data, protocol: UDP}]}]`, nil},
	} {
		t.Run(title, func(t *testing.T) {
			got := compile(world(t, `{podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress], ingress: `+c.rules+`}`))
			var want []string
			for _, rule := range c.want {
				want = append(want, "ip daddr { 1.0.0.1 } "+rule)
			}
			want = append(want, "ip saddr . ip daddr { 1.0.0.1 . 1.0.0.1 } return", "ip daddr { 1.0.0.1 } drop")
			assert.Equal(t, ruleset{ingress: want}, got)
		})
	}
}

func TestEgress(t *testing.T) {
	for title, c := range map[string]struct {
		rules string
		want  []string
	}{
		"no rule":       {`[]`, nil},
		"pods and port": {`[{to: [{podSelector: {matchLabels: {app: db}}}], ports: [{port: 80}]}]`, []string{"ip daddr { 1.0.0.1 } tcp dport 80 return"}},
		"a name is the receiver's": {
			`[{ports: [{port: data}]}]`,
			[]string{"ip daddr { 1.0.0.1 } tcp dport 80 return", "ip daddr { 1.0.0.4 } tcp dport 81 return"},
		},
		"a name within a block": {
			`[{to: [{ipBlock: {cidr: 1.0.0.0/24, except: [1.0.0.1/32]}}], ports: [{port: data}]}]`,
			[]string{"ip daddr 1.0.0.0/24 ip daddr != 1.0.0.1/32 ip daddr { 1.0.0.4 } tcp dport 81 return"},
		},
	} {
		t.Run(title, func(t *testing.T) {
			got := compile(world(t, `{podSelector: {matchLabels: {app: web}}, policyTypes: [Egress], egress: `+c.rules+`}`))
			var want []string
			for _, rule := range c.want {
				want = append(want, "ip saddr { 1.0.0.2 } "+rule)
			}
			want = append(want, "ip saddr . ip daddr { 1.0.0.2 . 1.0.0.2 } return", "ip saddr { 1.0.0.2 } drop")
			assert.Equal(t, ruleset{egress: want}, got)
		})
	}
}

func TestPoliciesAddUp(t *testing.T) {
	got := compile(world(t,
		`{podSelector: {}, policyTypes: [Ingress], egress: [{}]}`,
		`{podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress], ingress: [{ports: [{port: 80}]}]}`,
		`{podSelector: {matchLabels: {app: none}}, policyTypes: [Ingress, Egress], ingress: [{}]}`,
	))
	assert.Equal(t, ruleset{ingress: []string{
		"ip daddr { 1.0.0.1 } tcp dport 80 return",
		"ip saddr . ip daddr { 1.0.0.1 . 1.0.0.1, 1.0.0.2 . 1.0.0.2 } return",
		"ip daddr { 1.0.0.1, 1.0.0.2 } drop",
	}}, got)
	assert.Equal(t, ruleset{}, compile(world(t)))
}
