// Package zoneserver is a small primary server of one zone, for tests and scenarios. It keeps the zone
// and a journal of every change in memory. Anyone may query it; updates and transfers need the key.
package zoneserver

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/assay/assay/internal/shared/dnszone"
)

// recordsPerMessage keeps each message of a transfer far below the 64 KiB that TCP allows.
const recordsPerMessage = 50

// Main serves a zone until ctx ends.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("dns", flag.ContinueOnError)
	folder := flags.String("secret", "", "the folder of a mounted zone Secret, whose entry server says where to listen")
	if err := flags.Parse(args); err != nil {
		return err
	}
	data := map[string][]byte{}
	for _, key := range []string{"server", "zone", "keyName", "keySecret", "algorithm"} {
		value, err := os.ReadFile(filepath.Join(*folder, key))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		data[key] = value
	}
	config, err := dnszone.FromSecret(data)
	if err != nil {
		return fmt.Errorf("--secret %q: %w", *folder, err)
	}
	listener, err := net.Listen("tcp", config.Server)
	if err != nil {
		return err
	}
	return Serve(ctx, listener, config.Zone, config.Key, slog.Default())
}

type server struct {
	origin string
	key    dnszone.Key
	log    *slog.Logger

	mu      sync.Mutex
	records []dns.RR
	// journal[i] led from the serial i+1 to the next.
	journal []difference
}

// Serve answers for an empty zone, over TCP, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, zone string, key dnszone.Key, log *slog.Logger) error {
	s := &server{origin: dns.CanonicalName(zone), key: key, log: log}
	s.records = []dns.RR{&dns.NS{Hdr: s.apex(dns.TypeNS), Ns: "ns." + s.origin}}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	err := (&dns.Server{
		Listener: listener, Handler: s, TsigSecret: map[string]string{key.Name: key.Secret},
		ReadTimeout: 30 * time.Second, MsgAcceptFunc: requestsOnly,
	}).ActivateAndServe()
	if ctx.Err() == nil {
		return err
	}
	return nil
}

func requestsOnly(h dns.Header) dns.MsgAcceptAction {
	const response = 1 << 15
	if h.Bits&response != 0 {
		return dns.MsgIgnore
	}
	return dns.MsgAccept
}

func (s *server) apex(kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: s.origin, Rrtype: kind, Class: dns.ClassINET, Ttl: 60}
}

func (s *server) soa(serial int) dns.RR {
	return &dns.SOA{
		Hdr: s.apex(dns.TypeSOA), Ns: "ns." + s.origin, Mbox: "hostmaster." + s.origin,
		Serial: uint32(serial), Refresh: 60, Retry: 60, Expire: 3600, Minttl: 1,
	}
}

func (s *server) serial() int { return len(s.journal) + 1 }

// ServeDNS implements dns.Handler.
func (s *server) ServeDNS(w dns.ResponseWriter, request *dns.Msg) {
	signature := request.IsTsig()
	signed := signature != nil && w.TsigStatus() == nil && strings.EqualFold(signature.Algorithm, s.key.Algorithm)
	rcode, records := dns.RcodeNotAuth, []dns.RR(nil)
	if signed || signature == nil {
		rcode, records = s.answer(request, signed)
	}
	for first := true; first || len(records) > 0; first = false {
		n := min(len(records), recordsPerMessage)
		reply := new(dns.Msg).SetRcode(request, rcode)
		reply.Authoritative, reply.Answer, records = true, records[:n], records[n:]
		if signature != nil {
			reply.SetTsig(signature.Hdr.Name, signature.Algorithm, signature.Fudge, time.Now().Unix())
			if !signed {
				reply.IsTsig().Error = dns.RcodeBadSig
			}
		}
		if w.WriteMsg(reply) != nil {
			return
		}
		w.TsigTimersOnly(true)
	}
}

func (s *server) answer(request *dns.Msg, signed bool) (rcode int, records []dns.RR) {
	if len(request.Question) != 1 {
		return dns.RcodeFormatError, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q, isUpdate := request.Question[0], request.Opcode == dns.OpcodeUpdate
	switch {
	case !isUpdate && request.Opcode != dns.OpcodeQuery:
		return dns.RcodeNotImplemented, nil
	case !isUpdate && q.Qtype != dns.TypeAXFR && q.Qtype != dns.TypeIXFR:
		return s.query(q)
	case !strings.EqualFold(q.Name, s.origin):
		return dns.RcodeNotAuth, nil
	case !signed:
		return dns.RcodeRefused, nil
	case isUpdate:
		return s.update(request.Answer, request.Ns), nil
	}
	return dns.RcodeSuccess, s.transfer(request)
}

func (s *server) query(q dns.Question) (rcode int, records []dns.RR) {
	all := append(slices.Clone(s.records), s.soa(s.serial()))
	switch {
	case !dns.IsSubDomain(s.origin, q.Name):
		return dns.RcodeRefused, nil
	case !slices.ContainsFunc(all, func(rr dns.RR) bool { return dns.IsSubDomain(q.Name, rr.Header().Name) }):
		return dns.RcodeNameError, nil
	}
	return dns.RcodeSuccess, rrset(all, q.Name, q.Qtype)
}

// transfer answers from the journal, as RFC 1995 has it, or else with the whole zone.
func (s *server) transfer(request *dns.Msg) []dns.RR {
	now := []dns.RR{s.soa(s.serial())}
	from := 0
	if request.Question[0].Qtype == dns.TypeIXFR && len(request.Ns) == 1 {
		if soa, ok := request.Ns[0].(*dns.SOA); ok {
			from = int(soa.Serial)
		}
	}
	switch {
	case from == 0:
		return slices.Concat(now, s.records, now)
	case from >= s.serial():
		return now
	}
	records := slices.Clone(now)
	for i, d := range s.journal[from-1:] {
		records = append(append(records, s.soa(from+i)), d.removed...)
		records = append(append(records, s.soa(from+i+1)), d.added...)
	}
	return append(records, now...)
}
