package dnszone

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// maxUpdates bounds the tries of a writer that keeps losing races.
const maxUpdates = 5

// Entries are what an owner wants in the zone.
type Entries struct {
	// Addresses are by host. A host with none keeps its marker, and so its name.
	Addresses map[string][]netip.Addr
	TTL       uint32
}

// TakenError lists the wanted names that are another's.
type TakenError struct{ Names []string }

func (e *TakenError) Error() string { return strings.Join(e.Names, "; ") }

// Publish makes the owner's entries exactly those wanted, and leaves any name that is another's, for
// which it returns a *TakenError. With or without an error, it returns the zone as it last read it.
func (c Client) Publish(ctx context.Context, owner Owner, want Entries) (Contents, error) {
	if owner.ID == "" {
		return Contents{}, errors.New("an owner needs an id")
	}
	for sent := 0; ; sent++ {
		zone, err := c.Read(ctx)
		if err != nil {
			return zone, err
		}
		update, taken := plan(c.Zone, zone, owner, want)
		switch {
		case len(update.Ns) == 0 && len(taken) > 0:
			return zone, &TakenError{taken}
		case len(update.Ns) == 0:
			return zone, nil
		case sent == maxUpdates:
			return zone, fmt.Errorf("after %d updates the zone %s is still not as asked; does something else write the same names?", sent, c.Zone)
		}
		if err := c.Update(ctx, update); err != nil && !errors.Is(err, ErrConflict) {
			return zone, err
		}
	}
}

// Withdraw removes an owner's addresses and markers, and succeeds once it has read a zone without them.
func (c Client) Withdraw(ctx context.Context, id string) (Contents, error) {
	return c.Publish(ctx, Owner{ID: id}, Entries{})
}

// plan ties each change to the ownership that it saw, by a prerequisite. So an update that comes late
// fails whole, and owners of different names never conflict.
func plan(name string, zone Contents, owner Owner, want Entries) (update *dns.Msg, taken []string) {
	update = new(dns.Msg).SetUpdate(dns.Fqdn(name))
	hosts := slices.Collect(maps.Keys(want.Addresses))
	for _, o := range zone.Owners() {
		if o.ID == owner.ID {
			hosts = append(hosts, o.Hosts...)
		}
	}
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		have := survey(zone.At(host), owner.ID)
		ips, wanted := want.Addresses[host]
		addresses := addressRecords(host, ips, want.TTL)
		families := []dns.RR{&dns.A{Hdr: header(host, dns.TypeA, 0)}, &dns.AAAA{Hdr: header(host, dns.TypeAAAA, 0)}}
		switch {
		case !wanted:
			update.Used(copies(have.texts))
			update.Remove(copies(have.own))
			// With two markers, nothing says whose the addresses are.
			if have.otherOwner == nil {
				update.RemoveRRset(families)
			}
		case !have.used:
			marker := []dns.RR{owner.marker(host, want.TTL)}
			update.NameNotUsed(marker)
			update.Insert(append(marker, addresses...))
		case have.otherOwner != nil:
			taken = append(taken, fmt.Sprintf("%s belongs to the owner %s (%s/%s)", host, have.otherOwner.ID, have.otherOwner.Namespace, have.otherOwner.Name))
		case len(have.own) == 0:
			taken = append(taken, host+" has records without a marker")
		case !same(have.addresses, addresses):
			update.Used(copies(have.texts))
			update.RemoveRRset(families)
			update.Insert(addresses)
		}
	}
	return update, taken
}

// nameState is what one name has, as one owner sees it.
type nameState struct {
	used                  bool
	addresses, texts, own []dns.RR
	otherOwner            *Owner
}

func survey(records []dns.RR, id string) nameState {
	h := nameState{used: len(records) > 0}
	for _, rr := range records {
		switch rr.(type) {
		case *dns.A, *dns.AAAA:
			h.addresses = append(h.addresses, rr)
		case *dns.TXT:
			h.texts = append(h.texts, rr)
		}
		if o, ok := OwnerOf(rr); ok && o.ID == id {
			h.own = append(h.own, rr)
		} else if ok {
			h.otherOwner = &o
		}
	}
	return h
}

func addressRecords(host string, ips []netip.Addr, ttl uint32) (records []dns.RR) {
	for _, ip := range ips {
		if ip.Is4() {
			records = append(records, &dns.A{Hdr: header(host, dns.TypeA, ttl), A: ip.AsSlice()})
		} else {
			records = append(records, &dns.AAAA{Hdr: header(host, dns.TypeAAAA, ttl), AAAA: ip.AsSlice()})
		}
	}
	return records
}

func same(have, want []dns.RR) bool {
	return len(have) == len(want) && !slices.ContainsFunc(want, func(w dns.RR) bool {
		return !slices.ContainsFunc(have, func(h dns.RR) bool { return dns.IsDuplicate(h, w) && h.Header().Ttl == w.Header().Ttl })
	})
}

// copies are needed because the library changes the records that it puts into an update.
func copies(records []dns.RR) []dns.RR {
	out := make([]dns.RR, len(records))
	for i, rr := range records {
		out[i] = dns.Copy(rr)
	}
	return out
}
