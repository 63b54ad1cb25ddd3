package mongoclient

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// overwritten fails first as the driver does when it has lost the cause, and then with the cause.
type overwritten struct{ dialed atomic.Bool }

func (o *overwritten) DialContext(context.Context, string, string) (net.Conn, error) {
	if !o.dialed.Swap(true) {
		return nil, context.Canceled
	}
	return nil, io.EOF
}

func TestAnAttemptReportsTheCauseThatTheDriverOverwrote(t *testing.T) {
	opts := options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDirect(true).SetDialer(&overwritten{})
	require.ErrorIs(t, Attempt(t.Context(), opts, "db", Ping), io.EOF)
}

func TestMembersHealthy(t *testing.T) {
	hosts := []string{"a", "b"}
	view := func(text string) (v MemberView) {
		for member := range strings.FieldsSeq(text) {
			host, state, _ := strings.Cut(member, "=")
			v.Members = append(v.Members, MemberState{host, state})
		}
		return v
	}
	good := view("b=PRIMARY a=SECONDARY")
	primary, err := AgreedPrimary(hosts, []MemberView{good, good})
	require.NoError(t, err)
	require.Equal(t, 1, primary)
	for text, want := range map[string]string{
		"a=PRIMARY b=SECONDARY":             "a sees b as primary, but b sees a",
		"a=SECONDARY b=SECONDARY":           "0 primaries",
		"a=PRIMARY b=PRIMARY":               "2 primaries",
		"a=RECOVERING b=PRIMARY":            "a in state RECOVERING",
		"b=PRIMARY":                         "the members [b]",
		"a=SECONDARY b=PRIMARY c=SECONDARY": "the members [a b c]",
	} {
		_, err := AgreedPrimary(hosts, []MemberView{good, view(text)})
		require.ErrorContains(t, err, want)
	}
}
