package dnszone_test

import (
	"context"
	"net"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zonetest"
)

func TestWithTheAgentsServer(t *testing.T) { zonetest.Conform(t, zonetest.Start(t)) }

func TestASecretsFaultsAreAllNamedAndNoValueIs(t *testing.T) {
	_, err := dnszone.FromSecret(map[string][]byte{"server": []byte("ns1"), "keySecret": []byte("not base64!"), "algorithm": []byte("hmac-md5")})
	for _, key := range []string{"server", "zone", "keyName", "keySecret", "algorithm"} {
		require.ErrorContains(t, err, "the entry "+key+" must be")
	}
	require.NotContains(t, err.Error(), "not base64!")

	c, err := dnszone.FromSecret(map[string][]byte{
		"server": []byte("ns1:53\n"), "zone": []byte("Example.Test."), "keyName": []byte("Assay"), "keySecret": []byte(zonetest.Key.Secret + "\n"),
	})
	require.NoError(t, err)
	require.Equal(t, dnszone.Client{Server: "ns1:53", Zone: zonetest.Zone, Key: zonetest.Key}, c)
	require.True(t, c.Holds("a.example.test"))
	require.False(t, c.Holds("anexample.test"))
}

// answering returns a client of a server that replies once, as told, and hangs up.
func answering(t *testing.T, prepare func(reply *dns.Msg)) dnszone.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := &dns.Server{
		Listener: listener, TsigSecret: map[string]string{zonetest.Key.Name: zonetest.Key.Secret},
		MsgAcceptFunc: func(dns.Header) dns.MsgAcceptAction { return dns.MsgAccept },
		Handler: dns.HandlerFunc(func(w dns.ResponseWriter, request *dns.Msg) {
			reply := new(dns.Msg).SetReply(request)
			prepare(reply)
			_ = w.WriteMsg(reply)
			_ = w.Close()
		}),
	}
	go func() { _ = server.ActivateAndServe() }()
	return dnszone.Client{Server: listener.Addr().String(), Zone: zonetest.Zone, Key: zonetest.Key}
}

func TestOnlyWholeSignedAnswersCount(t *testing.T) {
	soa, err := dns.NewRR("example.test. SOA ns. host. 1 1 1 1 1")
	require.NoError(t, err)

	unsigned := answering(t, func(reply *dns.Msg) { reply.Answer = []dns.RR{soa, soa} })
	_, err = unsigned.Withdraw(t.Context(), "id")
	require.ErrorIs(t, err, dns.ErrNoSig)
	require.ErrorIs(t, unsigned.Update(t.Context(), new(dns.Msg).SetUpdate("example.test.")), dns.ErrNoSig)

	cut := answering(t, func(reply *dns.Msg) {
		reply.Answer = []dns.RR{soa}
		reply.SetTsig(zonetest.Key.Name, zonetest.Key.Algorithm, 300, 0)
	})
	_, err = cut.Withdraw(t.Context(), "id")
	require.ErrorContains(t, err, "EOF")
}

func TestASilentServerDoesNotOutlastTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := answering(t, func(*dns.Msg) {
		cancel()
		<-t.Context().Done()
	}).Read(ctx)
	require.ErrorIs(t, err, context.Canceled)
}
