// Package dnszone keeps the entries of several owners apart in one DNS zone, by RFC 2136 updates with
// TSIG. Each name has one owner, which a TXT record at that name tells.
//
// The operator publishes with it and Assay reclaims with it, so it imports neither.
package dnszone

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const heritage = "heritage=assay-operator"

// Owner is one DNSRecord, as its markers describe it. Names are in lower case and have no final dot.
type Owner struct {
	// ID is the DNSRecord's UID.
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Since is when the DNSRecord was made, or zero if the marker does not say.
	Since      time.Time `json:"since,omitzero"`
	RootDomain string    `json:"rootDomain"`
	// Hosts are the names that carry its marker, each one label below RootDomain.
	Hosts []string `json:"hosts"`
}

func (o Owner) marker(host string, ttl uint32) *dns.TXT {
	return &dns.TXT{
		Hdr: header(host, dns.TypeTXT, ttl),
		Txt: []string{heritage, "owner=" + o.ID, "record=" + o.Namespace + "/" + o.Name, "since=" + o.Since.UTC().Format(time.RFC3339)},
	}
}

func header(host string, kind uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: dns.Fqdn(host), Rrtype: kind, Class: dns.ClassINET, Ttl: ttl}
}

// OwnerOf reads a marker. It passes over fields that it does not know.
func OwnerOf(rr dns.RR) (o Owner, isMarker bool) {
	txt, ok := rr.(*dns.TXT)
	if !ok || len(txt.Txt) == 0 || txt.Txt[0] != heritage {
		return o, false
	}
	for _, field := range txt.Txt[1:] {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "owner":
			o.ID = value
		case "record":
			o.Namespace, o.Name, _ = strings.Cut(value, "/")
		case "since":
			o.Since, _ = time.Parse(time.RFC3339, value)
		}
	}
	o.Hosts = []string{HostOf(rr)}
	_, o.RootDomain, _ = strings.Cut(o.Hosts[0], ".")
	return o, o.ID != ""
}

// HostOf returns a record's name, in lower case and without the final dot.
func HostOf(rr dns.RR) string { return plain(rr.Header().Name) }

func plain(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// Contents are a zone at one moment.
type Contents struct {
	Serial uint32
	// Records are all but the SOA.
	Records []dns.RR
}

// Owners returns every owner that has a marker, ordered by root domain and id.
func (c Contents) Owners() []Owner {
	var marks, owners []Owner
	for _, rr := range c.Records {
		if o, ok := OwnerOf(rr); ok {
			marks = append(marks, o)
		}
	}
	order := func(a, b Owner) int { return cmp.Or(cmp.Compare(a.RootDomain, b.RootDomain), cmp.Compare(a.ID, b.ID)) }
	slices.SortFunc(marks, func(a, b Owner) int { return cmp.Or(order(a, b), cmp.Compare(a.Hosts[0], b.Hosts[0])) })
	for _, o := range marks {
		if last := len(owners) - 1; last >= 0 && order(owners[last], o) == 0 {
			owners[last].Hosts = append(owners[last].Hosts, o.Hosts...)
		} else {
			owners = append(owners, o)
		}
	}
	return owners
}

// OwnerIDs returns, in order, the ids of the owners under one root domain.
func (c Contents) OwnerIDs(rootDomain string) (ids []string) {
	for _, o := range c.Owners() {
		if o.RootDomain == rootDomain {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// At returns the records with one name.
func (c Contents) At(host string) (found []dns.RR) {
	for _, rr := range c.Records {
		if HostOf(rr) == host {
			found = append(found, rr)
		}
	}
	return found
}
