package recovery

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

// creator is an operator whose restores create their databases, and never get a member.
type creator struct {
	sdk.Fixture
	restore func() error
	asked   []string
}

func (*creator) Supports(string) bool                { return true }
func (*creator) Declares(name string) bool           { return name == declaration.RestoreCreatesDatabase }
func (*creator) BackupKeys(sdk.Args) (string, error) { return "", nil }

func (*creator) StartAgent(context.Context, sdk.Agent) (*sdk.AgentPod, error) {
	return &sdk.AgentPod{Dialer: new(net.Dialer)}, nil
}

func (*creator) Database(context.Context, sdk.Args) (*sdk.Database, error) {
	return nil, &sdk.Miscount{Want: 1}
}

func (c *creator) Start(_ context.Context, operation string, args sdk.Args) (sdk.Operation, error) {
	c.asked = append(c.asked, strings.TrimSpace(operation+" "+args.Name+" "+args.Params["source"]))
	return scenariotest.Operation(func(context.Context) error {
		if operation == sdk.OpRestore {
			return c.restore()
		}
		return nil
	}), nil
}

func TestOnlyTheBackupItselfIsDamagedAndThenMended(t *testing.T) {
	const data, segment, older = "base/2/data.tar", "wals/000000010000000000000002.gz", "base/1/data.tar"
	var bucket storetest.Bucket
	server := httptest.NewServer(&bucket)
	defer server.Close()
	written := map[string]string{data: "data", segment: "a larger segment", older: "a larger backup from before"}
	for key, content := range written {
		bucket.Put(key, []byte(content), 0)
	}
	c := &creator{}
	r := &recoveryRun{
		T: newT(c), source: &instance{args: sdk.Args{Name: "source"}}, backupKeys: []string{data, segment},
		archive: engines.Of(&sdk.Database{Engine: evidence.EnginePostgres}).Archive(),
	}
	var err error
	r.bucket, err = r.OpenBucket(t.Context(), sdk.Store{Endpoint: server.URL, Bucket: storetest.Name, Region: "us-east-1", AccessKeyID: "id", SecretAccessKey: "key"})
	require.NoError(t, err)
	changed := func() (keys []string) {
		for key, content := range written {
			now, err := r.bucket.Read(t.Context(), key)
			if require.NoError(t, err); string(now) != content {
				keys = append(keys, key)
			}
		}
		return keys
	}

	r.Declared = c
	for want, ended := range map[evidence.Verdict]error{evidence.Pass: &sdk.Refusal{Reason: sdk.RefusedDamaged}, evidence.Fail: nil} {
		c.asked, c.restore = nil, func() error {
			assert.Equal(t, []string{data}, changed())
			return ended
		}
		_, err := r.restoreDamaged(t.Context())
		assert.Equal(t, want, scenariotest.VerdictOf(t, err), err)
		assert.Empty(t, changed())
		assert.Equal(t, []string{"restore damaged source", "delete damaged"}, c.asked)
	}

	c.asked, c.restore = nil, func() error { return &sdk.Refusal{Reason: sdk.RefusedDamaged} }
	u := &unhappyPaths{recoveryRun: r}
	from := &origin{instance: &instance{args: sdk.Args{Name: neighbourName}}}
	assert.True(t, sdk.IsViolation(u.restoreInto(t.Context(), &drillTarget{}, from, fate{})), "a good backup that does not restore")
	assert.Equal(t, []string{"restore drill-1 source-b", "delete drill-1"}, c.asked)
}
