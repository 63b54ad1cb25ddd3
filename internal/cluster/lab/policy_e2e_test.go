//go:build e2e

package lab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reach maps targets, as NETWORK,ADDRESS, to whether they are open.
type reach map[string]bool

// args gives an open target far longer than a closed one, so that a busy machine raises no false alarm.
func (r reach) args() []string {
	var args []string
	for _, target := range slices.Sorted(maps.Keys(r)) {
		timeout := "500ms"
		if r[target] {
			timeout = "5s"
		}
		args = append(args, target+","+timeout)
	}
	return args
}

// check accepts only silence from a closed target: a refusal would mean that the packet got through.
func (r reach) check(t assert.TestingT, output string) {
	lines := strings.Split(output, "\n")
	if !assert.Len(t, lines, len(r), output) {
		return
	}
	for i, target := range slices.Sorted(maps.Keys(r)) {
		want := "dropped"
		if r[target] {
			want = "seen as"
		}
		assert.Contains(t, lines[i], want, target)
	}
}

func (u user) reaches(pod string, want reach) {
	u.t.Helper()
	require.EventuallyWithT(u.t, func(c *assert.CollectT) {
		output, err := u.try("", append([]string{"exec", pod, "--", guestProgram, "dial"}, want.args()...)...)
		require.NoError(c, err)
		want.check(c, output)
	}, patience, tick, "from %s", pod)
}

func policy(app, rules string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s},
  spec: {podSelector: {matchLabels: {app: %[1]s}}, %s}}`, app, rules)
}

func TestIngressPolicy(t *testing.T) {
	t.Parallel()
	u, other := sharedUser(t), sharedUser(t)
	u.apply(policy("db", "policyTypes: [Ingress]"))
	// The server becomes Ready only if its kubelet's probe passes the policy.
	ip := u.start(guest{name: "db", node: "node-1", app: "db"}, guest{name: "near", node: "node-1", app: "web"}, guest{name: "far", node: "node-2", app: "web"})
	other.start(guest{name: "stranger", node: "node-2", app: "web"})
	port := func(n int) string { return fmt.Sprintf("tcp,%s:%d", ip["db"], n) }
	db, udp, control := port(8080), "udp,"+ip["db"]+":8080", "tcp,"+ip["near"]+":8080"
	u.reaches("near", reach{db: false, udp: false, control: true})
	u.reaches("far", reach{db: false, udp: false, control: true})
	u.reaches("db", reach{control: true})

	u.apply(policy("db", "ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: second}, {port: 8080, protocol: UDP}]}]"))
	u.reaches("near", reach{db: false, port(8081): true, udp: true})
	u.reaches("far", reach{db: false, port(8081): true, udp: true})
	other.reaches("stranger", reach{port(8081): false, control: true})
	u.kubectl("label", "pod/far", "app=former", "--overwrite")
	u.reaches("far", reach{port(8081): false, control: true})

	u.apply(policy("db", fmt.Sprintf("ingress: [{from: [{namespaceSelector: {matchLabels: {friend: %s}}}], ports: [{port: 8081, endPort: 8082}]}]", u.namespace)))
	u.reaches("near", reach{port(8081): false, control: true})
	u.kubectl("label", "namespace", other.namespace, "friend="+u.namespace)
	other.reaches("stranger", reach{db: false, port(8081): true, port(8082): true, port(8083): false})

	u.apply(policy("db", fmt.Sprintf("ingress: [{from: [{ipBlock: {cidr: 10.201.0.0/16, except: [%s/32, 10.201.9.0/24]}}]}]", ip["far"])))
	u.reaches("near", reach{db: true})
	u.reaches("far", reach{db: false, control: true})

	u.kubectl("delete", "networkpolicy/db")
	u.reaches("far", reach{db: true})
}

func TestEgressPolicyHoldsFromAPodsFirstPacket(t *testing.T) {
	t.Parallel()
	u := sharedUser(t)
	u.apply(`{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80, targetPort: second}]}}`,
		policy("db", "ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]"))
	ip := u.start(
		guest{name: "db", node: "node-1", app: "db"}, guest{name: "early", node: "node-2", app: "web"},
		guest{name: "node", node: "node-2", spec: "hostNetwork: true,"},
	)
	db, early, node := "tcp,"+ip["db"]+":8080", "tcp,"+ip["early"]+":8080", "tcp,"+ip["node"]+":8080"
	u.reaches("early", reach{db: true, node: true, "tcp,db:80": true})

	// The pods follow the policy at once, and each dials once, as its first act.
	manifests := []string{policy("web", `policyTypes: [Egress], egress: [
  {to: [{podSelector: {matchLabels: {app: db}}}], ports: [{port: second}]},
  {to: [{namespaceSelector: {}, podSelector: {matchLabels: {k8s-app: kube-dns}}}], ports: [{port: 53, protocol: UDP}]}]`)}
	want := reach{"tcp,db:80": true, db: false, early: false, node: false}
	for _, n := range u.lab.spec.nodes() {
		manifests = append(manifests, u.pod(guest{name: n.name(), node: n.name(), app: "web", args: `dial, "` + strings.Join(want.args(), `", "`) + `"`}))
	}
	u.apply(manifests...)
	for _, n := range u.lab.spec.nodes() {
		u.await("--for=jsonpath={.status.phase}=Succeeded", "pod/"+n.name())
		want.check(t, u.kubectl("logs", n.name()))
	}
}
