package zonetest

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/dnszone"
)

// Conform runs the client against a server of Zone that knows Key and keeps a journal.
func Conform(t *testing.T, c dnszone.Client) {
	for name, test := range map[string]func(domain){
		"lifecycle": lifecycle, "taken": taken, "late": late, "contested": contested, "crowd": crowd, "journal": journal, "refusals": refusals,
	} {
		t.Run(name, func(t *testing.T) { test(domain{t, c, name + "." + Zone}) })
	}
}

// domain is one test's root domain. Its name is in each id, as the tests share the zone.
type domain struct {
	t    *testing.T
	c    dnszone.Client
	root string
}

func (d domain) id(owner string) string { return owner + "@" + d.root }

func (d domain) publish(owner string, hosts map[string][]string) error {
	want := dnszone.Entries{Addresses: map[string][]netip.Addr{}, TTL: 30}
	for label, ips := range hosts {
		host := label + "." + d.root
		want.Addresses[host] = nil
		for _, ip := range ips {
			want.Addresses[host] = append(want.Addresses[host], netip.MustParseAddr(ip))
		}
	}
	_, err := d.c.Publish(d.t.Context(), dnszone.Owner{ID: d.id(owner), Namespace: "ns", Name: owner, Since: time.Unix(1e9, 0)}, want)
	return err
}

func (d domain) put(owner, label, ip string) error {
	return d.publish(owner, map[string][]string{label: {ip}})
}

func (d domain) withdraw(owner string) {
	_, err := d.c.Withdraw(d.t.Context(), d.id(owner))
	require.NoError(d.t, err)
}

func (d domain) holds(lines ...string) {
	d.t.Helper()
	require.Equal(d.t, lines, Under(d.t, d.c, d.root))
}

func (d domain) read() dnszone.Contents {
	zone, err := d.c.Read(d.t.Context())
	require.NoError(d.t, err)
	return zone
}

func lifecycle(d domain) {
	t, a := d.t, d.id("a")
	require.NoError(t, d.publish("a", map[string][]string{"m0": {"192.0.2.1", "2001:db8::1"}, "m1": nil, "m2": {"192.0.2.3"}}))
	d.holds("m0 A 192.0.2.1", "m0 AAAA 2001:db8::1", "m0 TXT "+a, "m1 TXT "+a, "m2 A 192.0.2.3", "m2 TXT "+a)
	require.Contains(t, d.read().Owners(), dnszone.Owner{
		ID: a, Namespace: "ns", Name: "a", Since: time.Unix(1e9, 0).UTC(), RootDomain: d.root,
		Hosts: []string{"m0." + d.root, "m1." + d.root, "m2." + d.root},
	})

	Add(t, d.c, "m0."+d.root+`. 30 TXT "a note"`, "m0."+d.root+". 30 MX 1 mail.invalid.")
	moved := map[string][]string{"m0": {"192.0.2.9"}, "m1": {"192.0.2.2"}}
	require.NoError(t, d.publish("a", moved))
	d.holds("m0 A 192.0.2.9", "m0 MX 1 mail.invalid.", `m0 TXT "a note"`, "m0 TXT "+a, "m1 A 192.0.2.2", "m1 TXT "+a)

	idle := d
	idle.c = Before(d.c, 2, func() { t.Error("an update was sent with nothing to change") })
	require.NoError(t, idle.publish("a", moved))

	d.withdraw("a")
	d.withdraw("a")
	d.holds("m0 MX 1 mail.invalid.", `m0 TXT "a note"`)
}

func taken(d domain) {
	Add(d.t, d.c, "WWW."+d.root+". 30 A 192.0.2.80")
	require.NoError(d.t, d.put("a", "m0", "192.0.2.1"))
	err := d.publish("b", map[string][]string{"m0": {"192.0.2.2"}, "m1": {"192.0.2.2"}, "www": {"192.0.2.2"}})
	require.ErrorAs(d.t, err, new(*dnszone.TakenError))
	require.ErrorContains(d.t, err, "belongs to the owner "+d.id("a"))
	require.ErrorContains(d.t, err, "www."+d.root+" has records without a marker")
	require.Equal(d.t, []string{d.id("a"), d.id("b")}, d.read().OwnerIDs(d.root))
	d.withdraw("b")
	d.holds("m0 A 192.0.2.1", "m0 TXT "+d.id("a"), "www A 192.0.2.80")
}

// late hands a name to another owner between a writer's read and its update.
func late(d domain) {
	slow := d
	for _, act := range []func(){
		func() { require.ErrorAs(d.t, slow.put("a", "m0", "192.0.2.9"), new(*dnszone.TakenError)) },
		func() { slow.withdraw("a") },
	} {
		require.NoError(d.t, d.put("a", "m0", "192.0.2.1"))
		slow.c = Before(d.c, 2, func() {
			d.withdraw("a")
			require.NoError(d.t, d.put("b", "m0", "192.0.2.2"))
		})
		act()
		d.holds("m0 A 192.0.2.2", "m0 TXT "+d.id("b"))
		d.withdraw("b")
	}
	slow.c = Before(d.c, 2, func() { require.NoError(d.t, d.put("b", "m0", "192.0.2.2")) })
	require.ErrorAs(d.t, slow.put("a", "m0", "192.0.2.1"), new(*dnszone.TakenError))
	d.holds("m0 A 192.0.2.2", "m0 TXT "+d.id("b"))
}

func contested(d domain) {
	require.NoError(d.t, d.put("a", "m0", "192.0.2.1"))
	Add(d.t, d.c, fmt.Sprintf(`m0.%s. 30 TXT "heritage=assay-operator" "owner=%s"`, d.root, d.id("b")))
	require.ErrorAs(d.t, d.put("b", "m0", "192.0.2.2"), new(*dnszone.TakenError))
	d.withdraw("b")
	d.holds("m0 A 192.0.2.1", "m0 TXT "+d.id("a"))
}

// crowd also makes the zone too large for one message.
func crowd(d domain) {
	const owners, members = 30, 7
	var wg sync.WaitGroup
	attempts := make([]error, owners)
	for i := range owners {
		wg.Go(func() {
			hosts := map[string][]string{}
			for m := range members {
				hosts[fmt.Sprintf("db%d-%d", i, m)] = []string{"192.0.2.1"}
			}
			assert.NoError(d.t, d.publish(fmt.Sprint("own", i), hosts))
			attempts[i] = d.put(fmt.Sprint("contender", i), "wanted", fmt.Sprint("192.0.2.", i))
		})
	}
	wg.Wait()
	winners := 0
	for i, err := range attempts {
		if err != nil {
			require.ErrorAs(d.t, err, new(*dnszone.TakenError))
			continue
		}
		winners++
		require.Contains(d.t, Under(d.t, d.c, d.root), fmt.Sprint("wanted A 192.0.2.", i))
	}
	require.Equal(d.t, 1, winners)
	require.Len(d.t, Under(d.t, d.c, d.root), 2*(owners*members+1))
}

func journal(d domain) {
	require.NoError(d.t, d.put("a", "m0", "192.0.2.1"))
	from := d.read().Serial
	require.NoError(d.t, d.put("a", "m0", "192.0.2.2"))
	require.NoError(d.t, d.put("a", "m0", "192.0.2.1"))
	changes, serial, err := d.c.Changes(d.t.Context(), from)
	require.NoError(d.t, err)
	var told []string
	for _, c := range changes {
		told = append(told, fmt.Sprint(c.Record.(*dns.A).A, " ", c.Removed))
	}
	require.Equal(d.t, []string{"192.0.2.1 true", "192.0.2.2 false", "192.0.2.2 true", "192.0.2.1 false"}, told)

	changes, _, err = d.c.Changes(d.t.Context(), serial)
	require.NoError(d.t, err)
	require.Empty(d.t, changes)
}

func refusals(d domain) {
	insert := func(zone, host string) *dns.Msg {
		update := new(dns.Msg).SetUpdate(zone + ".")
		update.Insert([]dns.RR{&dns.A{Hdr: dns.RR_Header{Name: host + ".", Rrtype: dns.TypeA}, A: []byte{192, 0, 2, 1}}})
		return update
	}
	for name, spoil := range map[string]func(*dnszone.Client){
		"secret":   func(c *dnszone.Client) { c.Key.Secret = "d3Jvbmc=" },
		"key name": func(c *dnszone.Client) { c.Key.Name = "other." },
		"zone":     func(c *dnszone.Client) { c.Zone = "other.test" },
	} {
		c := d.c
		spoil(&c)
		_, err := c.Read(d.t.Context())
		require.ErrorContains(d.t, err, "NOTAUTH", name)
		require.ErrorContains(d.t, c.Update(d.t.Context(), insert(c.Zone, "m0."+d.root)), "NOTAUTH", name)
	}
	require.ErrorContains(d.t, d.c.Update(d.t.Context(), insert(Zone, "m0.other.test")), "NOTZONE")
	for _, unsigned := range []*dns.Msg{insert(Zone, "m0."+d.root), new(dns.Msg).SetAxfr(Zone + ".")} {
		reply, _, err := (&dns.Client{Net: "tcp", Timeout: time.Minute}).ExchangeContext(d.t.Context(), unsigned, d.c.Server)
		require.NoError(d.t, err)
		require.Equal(d.t, dns.RcodeRefused, reply.Rcode)
	}
	d.holds()
}
