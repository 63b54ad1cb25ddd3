package dnszone

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	// SecretLabel set to "true" makes a Secret in the operator's namespace describe a zone.
	SecretLabel = "db.assay.internal/dns-zone"

	requestTimeout = 20 * time.Second
	// fudge is the difference between clocks that a signature allows, in seconds.
	fudge = 300
)

// ErrConflict means that an update's prerequisites did not hold, so the server changed nothing.
var ErrConflict = errors.New("the zone has changed since it was read")

// Key is a TSIG key. Name and Algorithm end in a dot, and Secret is in base64.
type Key struct{ Name, Algorithm, Secret string }

// Client talks to a zone's primary server, over TCP. It believes only what the key has signed.
type Client struct {
	// Server is a host and a port.
	Server string
	// Zone is in lower case, without the final dot.
	Zone string
	Key  Key
	// Dial, if set, makes the connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// FromSecret reads the entries server, zone, keyName, keySecret and algorithm, and reports every fault.
func FromSecret(data map[string][]byte) (Client, error) {
	var faults []string
	entry := func(key, fallback, want string, valid func(string) bool) string {
		value := cmp.Or(strings.TrimSpace(string(data[key])), fallback)
		if value == "" || !valid(value) {
			faults = append(faults, fmt.Sprintf("the entry %s must be %s", key, want))
		}
		return value
	}
	isName := func(s string) bool {
		_, ok := dns.IsDomainName(s)
		return ok && s != "." && !strings.ContainsAny(s, " \t\n")
	}
	c := Client{
		Server: entry("server", "", "a host and a port, such as ns1.example.com:53", func(s string) bool {
			host, port, err := net.SplitHostPort(s)
			return err == nil && host != "" && port != ""
		}),
		Zone: plain(entry("zone", "", "a domain name", isName)),
		Key: Key{
			Name: dns.CanonicalName(entry("keyName", "", "the name of the TSIG key", isName)),
			Algorithm: dns.CanonicalName(entry("algorithm", "hmac-sha256", "hmac-sha256, hmac-sha384 or hmac-sha512", func(s string) bool {
				return slices.Contains([]string{dns.HmacSHA256, dns.HmacSHA384, dns.HmacSHA512}, dns.CanonicalName(s))
			})),
			Secret: entry("keySecret", "", "the TSIG secret in base64, as tsig-keygen prints it", func(s string) bool {
				_, err := base64.StdEncoding.DecodeString(s)
				return err == nil
			}),
		},
	}
	if len(faults) > 0 {
		return Client{}, errors.New(strings.Join(faults, "; "))
	}
	return c, nil
}

// Holds reports whether a name is in the zone.
func (c Client) Holds(name string) bool { return dns.IsSubDomain(dns.Fqdn(c.Zone), dns.Fqdn(name)) }

// Read transfers the whole zone.
func (c Client) Read(ctx context.Context) (Contents, error) {
	records, err := c.transfer(ctx, new(dns.Msg).SetAxfr(dns.Fqdn(c.Zone)))
	if err != nil {
		return Contents{}, err
	}
	serial := records[0].(*dns.SOA).Serial
	return Contents{Serial: serial, Records: slices.DeleteFunc(records, isSOA)}, nil
}

func isSOA(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeSOA }

// Change is one record that was added to a zone or removed from it.
type Change struct {
	Record  dns.RR
	Removed bool
}

// Changes returns what the server's journal holds after a serial, oldest first, and the present serial.
func (c Client) Changes(ctx context.Context, after uint32) (changes []Change, serial uint32, err error) {
	records, err := c.transfer(ctx, new(dns.Msg).SetIxfr(dns.Fqdn(c.Zone), after, ".", "."))
	if err != nil {
		return nil, 0, err
	}
	if serial = records[0].(*dns.SOA).Serial; serial == after {
		return nil, serial, nil
	}
	if len(records) < 3 || !isSOA(records[1]) {
		return nil, 0, fmt.Errorf("%s has no journal of %s from serial %d", c.Server, c.Zone, after)
	}
	// An SOA comes before each update's removals, and another before its additions.
	removed := false
	for _, rr := range records[1:] {
		if isSOA(rr) {
			removed = !removed
		} else {
			changes = append(changes, Change{rr, removed})
		}
	}
	return changes, serial, nil
}

// transfer returns a complete transfer, which starts with the SOA.
func (c Client) transfer(ctx context.Context, request *dns.Msg) (records []dns.RR, err error) {
	err = c.session(ctx, "reading", request, func(conn *dns.Conn) error {
		t := &dns.Transfer{Conn: conn, TsigSecret: conn.TsigSecret, ReadTimeout: requestTimeout}
		envelopes, err := t.In(request, c.Server)
		if err != nil {
			return err
		}
		for e := range envelopes {
			records, err = append(records, e.RR...), cmp.Or(err, e.Error)
		}
		return err
	})
	return records, err
}

// Update sends one update, which the server applies whole or not at all.
func (c Client) Update(ctx context.Context, update *dns.Msg) error {
	return c.session(ctx, "updating", update, func(conn *dns.Conn) error {
		reply, _, err := (&dns.Client{TsigSecret: conn.TsigSecret, Timeout: requestTimeout}).ExchangeWithConn(update, conn)
		switch {
		case err != nil:
			return err
		case slices.Contains([]int{dns.RcodeNameError, dns.RcodeYXDomain, dns.RcodeYXRrset, dns.RcodeNXRrset}, reply.Rcode):
			return ErrConflict
		case reply.Rcode != dns.RcodeSuccess:
			return fmt.Errorf("the server answered %s; may the key %s update these names?", dns.RcodeToString[reply.Rcode], plain(c.Key.Name))
		case reply.IsTsig() == nil: // the library verifies only a signature that is there
			return dns.ErrNoSig
		}
		return nil
	})
}

func (c Client) session(ctx context.Context, doing string, request *dns.Msg, use func(*dns.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	dial := c.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", c.Server)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		request.SetTsig(c.Key.Name, c.Key.Algorithm, fudge, time.Now().Unix())
		err = use(&dns.Conn{Conn: conn, TsigSecret: map[string]string{c.Key.Name: c.Key.Secret}})
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, dns.ErrAuth):
		err = fmt.Errorf("the server answered NOTAUTH: it does not accept the key %s, or does not serve the zone, or the clocks differ", plain(c.Key.Name))
	case strings.HasSuffix(err.Error(), fmt.Sprint("bad xfr rcode: ", dns.RcodeRefused)):
		err = fmt.Errorf("the server answered REFUSED; may the key %s transfer the zone?", plain(c.Key.Name))
	}
	return fmt.Errorf("%s the zone %s at %s: %w", doing, c.Zone, c.Server, err)
}
