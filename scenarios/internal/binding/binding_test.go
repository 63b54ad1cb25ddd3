package binding

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	silenced     = &application.Failure{Cause: application.CutOff, Message: "i/o timeout"}
	unresolved   = &application.Failure{Cause: application.Other, Message: "no such host"}
	unauthorized = &application.Failure{Cause: application.Refused, Code: mongoclient.CodeUnauthorized}
)

func answered(failures ...*application.Failure) (answers []application.Answer) {
	for _, f := range failures {
		answers = append(answers, application.Answer{Address: "member", Failure: f})
	}
	return answers
}

func TestTheDriverMustFindExactlyTheMembersOverTLS(t *testing.T) {
	a := application.Member{Host: "a", Kind: "RSPrimary", Verified: true}
	b := application.Member{Host: "b", Kind: "RSSecondary", Verified: true}
	require.NoError(t, judgeDiscovery([]string{"a", "b"}, []application.Member{b, a}))
	for name, found := range map[string][]application.Member{
		"none":         nil,
		"one missing":  {a},
		"a stranger":   {a, b, {Host: "c", Kind: "RSSecondary", Verified: true}},
		"not verified": {a, {Host: "b", Kind: "RSSecondary"}},
		"not a member": {a, {Host: "b", Kind: "Standalone", Verified: true}},
	} {
		require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeDiscovery([]string{"a", "b"}, found)), name)
	}
}

func TestIsolationNeedsSilenceAndAControl(t *testing.T) {
	for name, c := range map[string]struct {
		unbound, bound []application.Answer
		want           evidence.Verdict
	}{
		"isolated":          {answered(silenced, silenced), answered(nil, nil), evidence.Pass},
		"one member open":   {answered(silenced, nil), answered(nil, nil), evidence.Fail},
		"a member is down":  {answered(silenced, silenced), answered(nil, silenced), evidence.Inconclusive},
		"DNS failed":        {answered(silenced, unresolved), answered(nil, nil), evidence.Inconclusive},
		"nothing was tried": {nil, answered(nil), evidence.Inconclusive},
	} {
		require.Equal(t, c.want, scenariotest.VerdictOf(t, judgeIsolation(c.unbound, c.bound)), name)
	}
}

func TestRevocationMustBeWhole(t *testing.T) {
	refused := mongo.CommandError{Code: mongoclient.CodeAuthenticationFailed}
	for name, c := range map[string]struct {
		change func(*access)
		want   evidence.Verdict
	}{
		"revoked":                 {func(*access) {}, evidence.Pass},
		"the network is open":     {func(a *access) { a.first.fresh = answered(silenced, nil) }, evidence.Fail},
		"a connection lives":      {func(a *access) { a.first.held = answered(unauthorized, nil) }, evidence.Fail},
		"the password works":      {func(a *access) { a.firstAccount = nil }, evidence.Fail},
		"the second lost access":  {func(a *access) { a.secondAccount = refused }, evidence.Fail},
		"the password timed out":  {func(a *access) { a.firstAccount = context.DeadlineExceeded }, evidence.Inconclusive},
		"a restart closed it all": {func(a *access) { a.second.held = answered(nil, silenced) }, evidence.Inconclusive},
		"a member is down":        {func(a *access) { a.second.fresh = answered(nil, silenced) }, evidence.Inconclusive},
	} {
		seen := access{
			first:        connections{fresh: answered(silenced, silenced), held: answered(unauthorized, silenced)},
			second:       connections{fresh: answered(nil, nil), held: answered(nil, nil)},
			firstAccount: refused,
		}
		require.Error(t, seen.judgeGranted())
		c.change(&seen)
		require.Equal(t, c.want, scenariotest.VerdictOf(t, seen.judgeRevoked(true)), name)
	}
}

func TestNewTrustMustArriveAndOpenTheOldData(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ca := steps.Chain{server.Certificate()}
	require.NoError(t, judgeTrust(steps.EncodeCertificates(ca), ca))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeTrust(nil, ca)))

	doc, err := mongodb.EveryType(mongodb.RoundTripID)
	require.NoError(t, err)
	other, err := mongodb.EveryType("another")
	require.NoError(t, err)
	require.NoError(t, judgeOldData(doc, nil))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeOldData(other, nil)))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeOldData(nil, mongo.ErrNoDocuments)))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeOldData(nil, &application.Failure{Cause: application.Untrusted})))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeOldData(nil, unresolved)))
}

// lawless is a fixture whose cluster stores policies but enforces none.
type lawless struct {
	sdk.Fixture
	store client.WithWatch
}

func (l lawless) Client() client.WithWatch { return l.store }

func TestAClusterThatIgnoresPoliciesIsInconclusive(t *testing.T) {
	open := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(application.Reply{Answers: answered(nil)})
	}))
	defer open.Close()
	c := &canary{
		policy: &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "canary"}},
		outsider: &app.Pod{Client: application.NewClient(func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, open.Listener.Addr().String())
		})},
	}
	err := c.prove(t.Context(), &sdk.T{Fixture: lawless{store: fake.NewFakeClient()}}, time.Second)
	require.ErrorContains(t, err, "was accepted")
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
}
