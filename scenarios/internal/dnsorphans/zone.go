package dnsorphans

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	zoneName   = "example.test"
	rootDomain = "db." + zoneName
	dnsPort    = "5353"
)

// bystanders are in the zone from the start: records without a marker, and another cluster's owners
// beside the root domain and below it.
const bystanders = `
db           TXT "a note"
www.db       A   192.0.2.1
kept-1.db    A   192.0.2.2
kept-0.notdb A   192.0.2.3
kept-0.notdb TXT "heritage=assay-operator" "owner=beside" "record=elsewhere/kept"
kept-0.eu.db A   192.0.2.4
kept-0.eu.db TXT "heritage=assay-operator" "owner=below" "record=elsewhere/kept"
`

// servedZone is a zone on the agent's DNS server.
type servedZone struct {
	dnszone.Client
	initial dnszone.Contents
	// bystanders are the names that it began with.
	bystanders []string
	// journal is every change since then, up to serial.
	journal []dnszone.Change
	serial  uint32
}

func serveZone(ctx context.Context, t *sdk.T) (*servedZone, error) {
	key := dnszone.Key{Name: "assay.", Algorithm: dns.HmacSHA256, Secret: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Companion(), Name: "assay-dns"},
		StringData: map[string]string{"server": "0.0.0.0:" + dnsPort, "zone": zoneName, "keyName": key.Name, "keySecret": key.Secret},
	}
	if err := t.Client().Create(ctx, secret); err != nil {
		return nil, err
	}
	pod, err := t.StartAgent(ctx, sdk.Agent{
		Name: "assay-dns", Role: "dns", Args: []string{"dns", "--secret", "/bindings/" + secret.Name}, Secret: secret.Name, InCompanion: true,
	})
	if err != nil {
		return nil, err
	}
	z := &servedZone{Client: dnszone.Client{Server: net.JoinHostPort(pod.IP, dnsPort), Zone: zoneName, Key: key, Dial: t.DialContext}}
	return z, sdk.Inconclusive(sdk.Await(ctx, "the DNS server to start", sdk.Patience, z.seed))
}

func (z *servedZone) seed(ctx context.Context) (err error) {
	update := new(dns.Msg).SetUpdate(dns.Fqdn(zoneName))
	lines := dns.NewZoneParser(strings.NewReader("$TTL 30"+bystanders), zoneName, "")
	for rr, ok := lines.Next(); ok; rr, ok = lines.Next() {
		update.Insert([]dns.RR{rr})
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if err := z.Update(ctx, update); err != nil {
		return err
	}
	z.initial, err = z.Read(ctx)
	z.serial = z.initial.Serial
	for _, rr := range z.initial.Records {
		if host := dnszone.HostOf(rr); !slices.Contains(z.bystanders, host) {
			z.bystanders = append(z.bystanders, host)
		}
	}
	return err
}

// news returns the changes since it was last called.
func (z *servedZone) news(ctx context.Context) ([]dnszone.Change, error) {
	changes, serial, err := z.Changes(ctx, z.serial)
	if err == nil {
		z.journal, z.serial = append(z.journal, changes...), serial
	}
	return changes, err
}

func (z *servedZone) saveJournal(t *sdk.T) {
	var text []byte
	for _, rr := range z.initial.Records {
		text = fmt.Appendln(text, "began with", rr)
	}
	for _, c := range z.journal {
		text = fmt.Appendln(text, verbOf(c), c.Record)
	}
	if err := t.Save("dns-journal.txt", text); err != nil {
		t.Problem(err)
	}
}

func verbOf(c dnszone.Change) string {
	if c.Removed {
		return "removed"
	}
	return "added"
}

func judgeUntouched(changes []dnszone.Change, others []string, markersStay bool) error {
	for _, c := range changes {
		if slices.Contains(others, dnszone.HostOf(c.Record)) || markersStay && c.Removed && c.Record.Header().Rrtype == dns.TypeTXT {
			return sdk.Violation("an update %s %s", verbOf(c), describeRecords([]dns.RR{c.Record}))
		}
	}
	return nil
}

func judgeNothingNew(initial, now dnszone.Contents) error {
	added := slices.DeleteFunc(slices.Clone(now.Records), func(rr dns.RR) bool {
		return slices.ContainsFunc(initial.Records, func(was dns.RR) bool { return dns.IsDuplicate(was, rr) })
	})
	if len(added) > 0 {
		return sdk.Violation("with every owner gone, the zone still has %s", describeRecords(added))
	}
	return nil
}

func describeRecords(records []dns.RR) string {
	lines := make([]string, len(records))
	for i, rr := range records {
		lines[i] = strings.ReplaceAll(rr.String(), "\t", " ")
	}
	return strings.Join(lines, "; ")
}
