package isolation

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/sdk"
)

func TestRejoinsNeedsThePrimarysData(t *testing.T) {
	type lists = map[int64][]int64
	judge := func(old check.MemberState) (string, error) {
		old.Member = "old"
		return judgeCopies([]check.MemberState{old, {Member: "new", Lists: lists{0: {1, 2}, 1: {16}}}}, "new", time.Now())
	}
	observed, err := judge(check.MemberState{Lists: lists{0: {1, 2}, 1: {16}}})
	require.NoError(t, err)
	assert.Equal(t, "all 2 members hold the same 3 values", observed)

	for name, held := range map[string]lists{
		"a write of its own": {0: {1, 2, 3}, 1: {16}},
		"a list of its own":  {0: {1, 2}, 1: {16}, 2: {32}},
		"a missing list":     {0: {1, 2}},
		"another order":      {0: {2, 1}, 1: {16}},
	} {
		_, err := judge(check.MemberState{Lists: held})
		assert.True(t, sdk.IsViolation(err), "%s: %v", name, err)
	}
	_, err = judge(check.MemberState{Error: "it lacks the latest write"})
	assert.ErrorAs(t, err, new(*sdk.Stall))

	_, err = judgeCopies([]check.MemberState{{Member: "new"}}, "new", time.Now())
	assert.ErrorContains(t, err, "no data")
}

func TestTheOldPrimarysFateIsNamed(t *testing.T) {
	old, other := sdk.Member{Pod: "db-1", PodUID: "a"}, sdk.Member{Pod: "db-2", PodUID: "b"}
	assert.Equal(t, "db-1 is a replica of db-2", fate(old, []sdk.Member{old, other}, other))
	assert.Equal(t, "db-1 is a replica of db-2, in a new pod", fate(old, []sdk.Member{{Pod: "db-1", PodUID: "c"}, other}, other))
	assert.Equal(t, "db-1 was replaced by a new member, and db-2 is the primary", fate(old, []sdk.Member{other, {Pod: "db-4"}}, other))
	assert.Equal(t, "db-1 is the primary again", fate(old, []sdk.Member{old, other}, old))
}

type namesAddress struct{}

func (namesAddress) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	return nil, errors.New(address)
}

func TestTheSideClientStaysWithItsPod(t *testing.T) {
	ips := map[string]string{"db-0": "192.0.2.1"}
	dialer := onePod{&sdk.AgentPod{Dialer: namesAddress{}}, "db-0", "192.0.2.1", func() map[string]string { return ips }}
	_, err := dialer.DialContext(t.Context(), "tcp", "db-0.db:27017")
	assert.EqualError(t, err, "192.0.2.1:27017")

	ips["db-0"] = "192.0.2.2"
	_, err = dialer.DialContext(t.Context(), "tcp", "db-0.db:27017")
	assert.EqualError(t, err, "pod db-0 is no longer at 192.0.2.1")
}
