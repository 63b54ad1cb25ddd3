package dnsrecord

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zonetest"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
)

const root = "db." + zonetest.Zone

// world is an API server with a database of one member and a zone's Secret, and that zone.
type world struct {
	client.WithWatch
	t      *testing.T
	zone   dnszone.Client
	secret *corev1.Secret
	db     *v1alpha1.MongoDB
}

func newWorld(t *testing.T) *world {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	w := &world{t: t, zone: zonetest.Start(t)}
	w.db = &v1alpha1.MongoDB{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", UID: "db-uid"}, Spec: v1alpha1.MongoDBSpec{Members: 1}}
	w.secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "op", Name: "zone", Labels: map[string]string{dnszone.SecretLabel: "true"}},
		Data:       zonetest.Secret(w.zone),
	}
	w.WithWatch = fake.NewClientBuilder().WithScheme(scheme).WithObjects(w.db, w.secret, w.pod(0)).WithStatusSubresource(&v1alpha1.DNSRecord{}).Build()
	return w
}

func (w *world) pod(ordinal int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: objects.PodName(w.db, ordinal), Labels: objects.MemberLabels(w.db)},
		Status:     corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: fmt.Sprint("192.0.2.", ordinal)}}},
	}
}

func (w *world) record(name, rootDomain string) *v1alpha1.DNSRecord {
	r := &v1alpha1.DNSRecord{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
		Spec:       v1alpha1.DNSRecordSpec{Database: "db", Zone: "zone", RootDomain: rootDomain, TTL: 30},
	}
	require.NoError(w.t, w.Create(w.t.Context(), r))
	return r
}

// reconcile runs a new operator once, and returns the reason of r's Ready condition, or "gone".
func (w *world) reconcile(r *v1alpha1.DNSRecord) string { return w.reconcileWith(w.WithWatch, r) }

func (w *world) reconcileWith(c client.Client, r *v1alpha1.DNSRecord) string {
	key := client.ObjectKeyFromObject(r)
	operator := &reconciler{client: c, live: c, events: &events.FakeRecorder{}, ownNamespace: "op"}
	_, err := operator.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: key})
	if w.Get(w.t.Context(), key, r) != nil {
		return "gone"
	}
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return fmt.Sprint(err)
}

func (w *world) set(key, value string) {
	w.secret.Data = zonetest.Secret(w.zone)
	w.secret.Data[key] = []byte(value)
	require.NoError(w.t, w.Update(w.t.Context(), w.secret))
}

func (w *world) holds(lines ...string) {
	w.t.Helper()
	require.Equal(w.t, lines, zonetest.Under(w.t, w.zone, root))
}

func TestEntriesFollowTheMembers(t *testing.T) {
	w := newWorld(t)
	r := w.record("r", root)
	require.Equal(t, "Reconciled", w.reconcile(r))
	w.holds("db-0 A 192.0.2.0", "db-0 TXT r")

	foreign := w.pod(2)
	foreign.Labels[v1alpha1.OwnerUIDLabel] = "a namesake"
	w.db.Spec.Members = 3
	require.NoError(t, errors.Join(w.Update(t.Context(), w.db), w.Create(t.Context(), w.pod(1)), w.Create(t.Context(), foreign)))
	require.Equal(t, "MemberPending", w.reconcile(r))
	w.holds("db-0 A 192.0.2.0", "db-0 TXT r", "db-1 A 192.0.2.1", "db-1 TXT r", "db-2 TXT r")

	w.db.Spec.Members = 1
	require.NoError(t, w.Update(t.Context(), w.db))
	require.Equal(t, "Reconciled", w.reconcile(r))
	w.holds("db-0 A 192.0.2.0", "db-0 TXT r")

	require.NoError(t, w.Delete(t.Context(), w.db))
	require.Equal(t, "DatabaseNotFound", w.reconcile(r))
	w.holds()
}

func TestASecondClaimantWaitsAndRemovesNothing(t *testing.T) {
	w := newWorld(t)
	first, second := w.record("first", root), w.record("second", root)
	require.Equal(t, "Reconciled", w.reconcile(first))
	require.Equal(t, "NameTaken", w.reconcile(second))
	require.Equal(t, []string{"first"}, second.Status.DomainOwners)
	require.NoError(t, w.Delete(t.Context(), second))
	require.Equal(t, "gone", w.reconcile(second))
	w.holds("db-0 A 192.0.2.0", "db-0 TXT first")
}

func TestADeletionWaitsForTheZoneAndSaysWhy(t *testing.T) {
	w := newWorld(t)
	r := w.record("r", root)
	w.reconcile(r)
	r.Finalizers = append(r.Finalizers, "example.test/other")
	require.NoError(t, errors.Join(w.Update(t.Context(), r), w.Delete(t.Context(), r)))
	for _, c := range [][3]string{{"keySecret", "d3Jvbmc=", "Retrying"}, {"zone", root, "ZoneChanged"}, {"server", "", "ZoneInvalid"}} {
		w.set(c[0], c[1])
		require.Equal(t, c[2], w.reconcile(r))
		require.Contains(t, r.Finalizers, v1alpha1.Finalizer)
		require.Empty(t, r.Status.DomainOwners)
	}
	w.set("server", w.zone.Server)
	w.reconcile(r)
	require.Equal(t, []string{"example.test/other"}, r.Finalizers)
	w.holds()
}

func TestARecordThatNeverWorkedCanBeDeleted(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"Retrying":     func(w *world) { w.set("keyName", "other") },
		"OutsideZone":  func(w *world) { w.set("zone", "other.test") },
		"ZoneNotFound": func(w *world) { w.secret.Labels = nil; w.set("zone", zonetest.Zone) },
	} {
		w := newWorld(t)
		spoil(w)
		r := w.record("r", root)
		require.Equal(t, reason, w.reconcile(r))
		require.NoError(t, w.Delete(t.Context(), r))
		require.Equal(t, "gone", w.reconcile(r))
		w.holds()
	}
}

func TestACrashAtAnyWriteLeavesNothingAfterADeletion(t *testing.T) {
	for survives := range 3 {
		w := newWorld(t)
		r, writes := w.record("r", root), 0
		write := func(do func() error) error {
			if writes++; writes > survives {
				return errors.New("crashed")
			}
			return do()
		}
		require.Contains(t, w.reconcileWith(interceptor.NewClient(w.WithWatch, interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
				return write(func() error { return c.Patch(ctx, obj, patch) })
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, _ ...client.SubResourceUpdateOption) error {
				return write(func() error { return c.Status().Update(ctx, obj) })
			},
		}), r), "crashed")
		require.NoError(t, w.Delete(t.Context(), r))
		require.Equal(t, "gone", w.reconcile(r))
		w.holds()
	}
}

func TestMetricsGiveEachOwnerOnce(t *testing.T) {
	w := newWorld(t)
	zonetest.Add(t, w.zone, `old-0.`+root+`. TXT "heritage=assay-operator" "owner=orphan"`)
	a, b, leaving := w.record("a", root), w.record("b", root), w.record("leaving", "eu."+root)
	for _, r := range []*v1alpha1.DNSRecord{a, b, leaving} {
		w.reconcile(r)
	}
	require.NoError(t, w.Delete(t.Context(), leaving))
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector(w))
	families, err := registry.Gather()
	require.NoError(t, err)
	owners := map[string][]string{}
	for _, family := range families {
		for _, series := range family.Metric {
			owners[family.GetName()] = append(owners[family.GetName()], series.Label[0].GetValue())
		}
	}
	require.Equal(t, map[string][]string{"assay_dns_owner_alive": {"a", "b"}, "assay_dns_owner_seen": {"a", "leaving", "orphan"}}, owners)
}
