package dnsorphans

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/orphan/dnsorphan"
	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zonetest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

// inert is a fixture whose operator does nothing but serve the metrics that a test gives it.
type inert struct {
	sdk.Fixture
	store   client.WithWatch
	metrics string
	server  *httptest.Server
}

func (*inert) Namespace() string          { return "ns" }
func (*inert) Companion() string          { return "ns" }
func (f *inert) Client() client.WithWatch { return f.store }

func (f *inert) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address == "127.0.0.1:80" {
		address = f.server.Listener.Addr().String()
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (f *inert) show(metric string, ids ...string) {
	for _, id := range ids {
		f.metrics += fmt.Sprintf("%s{root_domain=%q,owner=%q} 1\n", metric, rootDomain, id)
	}
}

// testDomain has three published owners, of which only the first has a DNSRecord, which lists these ids.
func testDomain(t *testing.T, listed ...string) (*domain, *inert) {
	scheme := runtime.NewScheme()
	require.NoError(t, corev1.AddToScheme(scheme))
	record := &unstructured.Unstructured{}
	record.SetGroupVersionKind(dnsorphan.RecordKind)
	record.SetNamespace("ns")
	record.SetName("kept")
	record.SetUID("id-kept")
	require.NoError(t, unstructured.SetNestedStringSlice(record.Object, listed, "status", "domainOwners"))
	zone := zonetest.Start(t)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "zone", Labels: map[string]string{dnszone.SecretLabel: "true"}},
		Data:       zonetest.Secret(zone),
	}
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	f := &inert{store: fake.NewClientBuilder().WithScheme(scheme).WithObjects(record, secret, system, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "operator", Labels: map[string]string{kube.LabelRole: "operator"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "metrics", ContainerPort: 80}}}}},
		Status:     corev1.PodStatus{PodIP: "127.0.0.1"},
	}).WithInterceptorFuncs(interceptor.Funcs{
		// The fake client cannot list the metadata of a kind that it has no type for.
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if records, ok := list.(*metav1.PartialObjectMetadataList); ok {
				records.Items = []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{UID: record.GetUID()}}}
				return nil
			}
			return c.List(ctx, list, opts...)
		},
	}).Build()}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, f.metrics) }))
	t.Cleanup(f.server.Close)

	st := &sdk.T{Fixture: f, Recorder: sdk.NewRecorder("test", scenariotest.Healthy{}, func(string) {})}
	d := &domain{
		t: st, zone: &servedZone{Client: zone},
		kept: newDNSOwner(st, "kept"), stripped: newDNSOwner(st, "stripped"), stranded: newDNSOwner(st, "stranded"),
	}
	require.NoError(t, d.zone.seed(t.Context()))
	for _, o := range d.owners() {
		o.id, o.host, o.ip = "id-"+o.args.Name, o.args.Name+"-0."+rootDomain, "192.0.2.9"
		putEntry(t, d, o)
	}
	_, err := d.zone.news(t.Context())
	require.NoError(t, err)
	return d, f
}

func putEntry(t *testing.T, d *domain, o *dnsOwner) {
	_, err := d.zone.Publish(t.Context(), dnszone.Owner{ID: o.id, Namespace: "ns"}, dnszone.Entries{Addresses: map[string][]netip.Addr{o.host: {netip.MustParseAddr(o.ip)}}})
	require.NoError(t, err)
}

func TestOwnersMustBeListedExactly(t *testing.T) {
	for listed, want := range map[string]evidence.Verdict{
		"id-stranded id-kept id-stripped":       evidence.Pass,
		"id-kept":                               evidence.Fail,
		"id-kept id-stripped id-stranded below": evidence.Fail,
	} {
		d, _ := testDomain(t, strings.Fields(listed)...)
		require.Equal(t, want, scenariotest.VerdictOf(t, d.judgeListed(t.Context(), d.owners(), d.owners()[:1])), listed)
	}
	for _, spoil := range []func(*dnsOwner){func(o *dnsOwner) { o.ip = "192.0.2.8" }, func(o *dnsOwner) { o.id = "another" }} {
		d, _ := testDomain(t)
		spoil(d.kept)
		require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, d.judgeListed(t.Context(), d.owners(), nil)))
	}
}

func TestTheMetricsMustShowExactlyTheOrphans(t *testing.T) {
	const all = "id-kept id-stripped id-stranded"
	for name, c := range map[string]struct {
		seen, alive string
		want        evidence.Verdict
	}{
		"both orphans":         {all, "id-kept", evidence.Pass},
		"no metrics":           {"", "", evidence.Fail},
		"only its own":         {"id-kept", "id-kept", evidence.Fail},
		"a series outlives it": {all, "id-kept id-stripped", evidence.Fail},
		"a false alarm":        {all, "", evidence.Fail},
	} {
		d, f := testDomain(t)
		f.show(metricSeen, strings.Fields(c.seen)...)
		f.show(metricAlive, strings.Fields(c.alive)...)
		require.Equal(t, c.want, scenariotest.VerdictOf(t, d.judgeShown(t.Context(), d.owners()[1:], []*sdk.T{d.t})), name)
	}
}

func TestAReclaimMustLeaveNothingAndSpareTheLiving(t *testing.T) {
	d, _ := testDomain(t)
	zonetest.Add(t, d.zone.Client, "elsewhere."+rootDomain+`. TXT "id-stripped"`)
	_, err := d.reclaim(t.Context(), d.stripped)
	require.ErrorContains(t, err, "the zone still has elsewhere.")
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))

	d.kept = d.stranded
	_, err = d.reclaim(t.Context(), d.stripped)
	require.ErrorContains(t, err, "could be reclaimed")
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))

	zone, err := d.zone.Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeNothingNew(d.zone.initial, zone)))
}

func TestAnEntryThatWasPutBackWasStillTouched(t *testing.T) {
	flap := func(d *domain, o *dnsOwner) {
		_, err := d.zone.Withdraw(t.Context(), o.id)
		require.NoError(t, err)
		putEntry(t, d, o)
	}
	for name, c := range map[string]struct {
		during sdk.Check
		act    func(*domain)
		want   evidence.Verdict
	}{
		"its own":          {checkDeletedWithOwner, func(d *domain) { flap(d, d.stripped) }, evidence.Pass},
		"another's":        {checkDeletedWithOwner, func(d *domain) { flap(d, d.kept) }, evidence.Fail},
		"a lost update":    {checkOwnersListed, func(d *domain) { flap(d, d.stripped) }, evidence.Fail},
		"an unmarked name": {checkDeletedWithOwner, func(d *domain) { zonetest.Add(t, d.zone.Client, "www."+rootDomain+". A 192.0.2.7") }, evidence.Fail},
	} {
		d, _ := testDomain(t)
		d.check(t.Context(), c.during, func() (string, error) { c.act(d); return "", nil }, d.stripped)
		untouched := d.t.Finish(nil).Checks[1]
		require.Equal(t, checkOthersUntouched.ID, untouched.ID)
		require.Equal(t, c.want, untouched.Verdict, name)
	}
}
