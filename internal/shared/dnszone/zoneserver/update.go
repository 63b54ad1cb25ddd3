package zoneserver

import (
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// difference is what one update did.
type difference struct{ removed, added []dns.RR }

// update follows section 3 of RFC 2136, except that it knows no CNAME rules and keeps the apex's SOA
// and NS to itself.
func (s *server) update(prerequisites, changes []dns.RR) (rcode int) {
	for _, rr := range slices.Concat(prerequisites, changes) {
		switch h := rr.Header(); {
		case !dns.IsSubDomain(s.origin, h.Name):
			return dns.RcodeNotZone
		case h.Class != dns.ClassINET && h.Class != dns.ClassANY && h.Class != dns.ClassNONE:
			return dns.RcodeFormatError
		}
	}
	for _, rr := range prerequisites {
		if rcode := s.require(rr, prerequisites); rcode != dns.RcodeSuccess {
			return rcode
		}
	}
	next := slices.Clone(s.records)
	for _, rr := range changes {
		next = s.apply(next, rr)
	}
	if d := (difference{removed: without(s.records, next), added: without(next, s.records)}); len(d.removed)+len(d.added) > 0 {
		s.records, s.journal = next, append(s.journal, d)
		s.log.Info("updated", "serial", s.serial(), "removed", d.removed, "added", d.added)
	}
	return dns.RcodeSuccess
}

func (s *server) require(rr dns.RR, all []dns.RR) (rcode int) {
	h := rr.Header()
	have := rrset(s.records, h.Name, h.Rrtype)
	missing, present := dns.RcodeNXRrset, dns.RcodeYXRrset
	if h.Rrtype == dns.TypeANY {
		missing, present = dns.RcodeNameError, dns.RcodeYXDomain
	}
	switch {
	case h.Class == dns.ClassANY && len(have) == 0:
		return missing
	case h.Class == dns.ClassNONE && len(have) > 0:
		return present
	case h.Class == dns.ClassINET:
		// The prerequisites of one name and type must be the whole set.
		unlisted := func(own dns.RR) bool { return !slices.ContainsFunc(all, equals(own)) }
		if !slices.ContainsFunc(have, equals(rr)) || slices.ContainsFunc(have, unlisted) {
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}

func (s *server) apply(records []dns.RR, change dns.RR) []dns.RR {
	h := change.Header()
	fixed := func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeSOA || matches(rr, s.origin, dns.TypeNS) }
	if h.Class == dns.ClassANY {
		return slices.DeleteFunc(records, func(rr dns.RR) bool { return matches(rr, h.Name, h.Rrtype) && !fixed(rr) })
	}
	if fixed(change) {
		return records
	}
	record := dns.Copy(change)
	record.Header().Class = dns.ClassINET
	if records = slices.DeleteFunc(records, equals(record)); h.Class == dns.ClassINET {
		records = append(records, record)
	}
	return records
}

func matches(rr dns.RR, name string, kind uint16) bool {
	return strings.EqualFold(rr.Header().Name, name) && (kind == dns.TypeANY || rr.Header().Rrtype == kind)
}

func rrset(records []dns.RR, name string, kind uint16) []dns.RR {
	return slices.DeleteFunc(slices.Clone(records), func(rr dns.RR) bool { return !matches(rr, name, kind) })
}

// equals ignores the TTL.
func equals(a dns.RR) func(dns.RR) bool { return func(b dns.RR) bool { return dns.IsDuplicate(a, b) } }

func without(records, others []dns.RR) []dns.RR {
	known := map[string]bool{}
	for _, rr := range others {
		known[rr.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(records), func(rr dns.RR) bool { return known[rr.String()] })
}
