// Package zonetest gives tests a zone, and holds what the client must do with any server.
package zonetest

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zoneserver"
)

// Zone is the name of every test's zone.
const Zone = "example.test"

// Key may update and transfer it.
var Key = dnszone.Key{Name: "assay.", Algorithm: dns.HmacSHA256, Secret: "b25seSB0ZXN0cyBvbiBsb29wYmFjayB1c2UgdGhpcyE="}

// Start serves an empty zone on loopback until the test ends.
func Start(t *testing.T) dnszone.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- zoneserver.Serve(t.Context(), listener, Zone, Key, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	return dnszone.Client{Server: listener.Addr().String(), Zone: Zone, Key: Key}
}

// Secret returns the data of a Secret that describes c's zone.
func Secret(c dnszone.Client) map[string][]byte {
	return map[string][]byte{"server": []byte(c.Server), "zone": []byte(c.Zone), "keyName": []byte(c.Key.Name), "keySecret": []byte(c.Key.Secret)}
}

// Add puts lines of a zone file into the zone, as an administrator would.
func Add(t *testing.T, c dnszone.Client, lines ...string) {
	t.Helper()
	update := new(dns.Msg).SetUpdate(dns.Fqdn(c.Zone))
	for _, line := range lines {
		rr, err := dns.NewRR(line)
		require.NoError(t, err)
		update.Insert([]dns.RR{rr})
	}
	require.NoError(t, c.Update(t.Context(), update))
}

// Under returns the records at and below a name, in order, as "HOST TYPE VALUE". A marker's value is its owner.
func Under(t *testing.T, c dnszone.Client, name string) (lines []string) {
	t.Helper()
	zone, err := c.Read(t.Context())
	require.NoError(t, err)
	for _, rr := range zone.Records {
		if h := rr.Header(); dns.IsSubDomain(dns.Fqdn(name), h.Name) {
			value := strings.TrimPrefix(rr.String(), h.String())
			if o, ok := dnszone.OwnerOf(rr); ok {
				value = o.ID
			}
			lines = append(lines, strings.TrimSuffix(dnszone.HostOf(rr), "."+name)+" "+dns.TypeToString[h.Rrtype]+" "+value)
		}
	}
	slices.Sort(lines)
	return lines
}

// Before returns a client like c that calls meddle just before its nth connection.
func Before(c dnszone.Client, n int, meddle func()) dnszone.Client {
	c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if n--; n == 0 {
			meddle()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return c
}
