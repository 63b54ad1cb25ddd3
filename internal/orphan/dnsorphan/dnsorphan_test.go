package dnsorphan

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zonetest"
)

// paged serves one DNSRecord a page, and then ends in lastly, if that is set.
type paged struct {
	client.Reader
	records []metav1.ObjectMeta
	lastly  error
}

func (p paged) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	i, _ := strconv.Atoi(new(client.ListOptions).ApplyOptions(opts).Continue)
	if i == len(p.records) {
		return p.lastly
	}
	list.(*metav1.PartialObjectMetadataList).Items = []metav1.PartialObjectMetadata{{ObjectMeta: p.records[i]}}
	list.SetContinue(strconv.Itoa(i + 1))
	return nil
}

func setUp(t *testing.T) (paged, dnszone.Client) {
	zone := zonetest.Start(t)
	for _, id := range []string{"alive", "deleting", "gone", "replaced"} {
		zonetest.Add(t, zone, id+".db.example.test. A 192.0.2.1", fmt.Sprintf(`%s.db.example.test. TXT "heritage=assay-operator" "owner=%[1]s" "record=ns/%[1]s" "since=%s"`,
			id, time.Now().Add(-time.Hour).Format(time.RFC3339)))
	}
	zonetest.Add(t, zone, "www.db.example.test. A 192.0.2.80", `www.db.example.test. TXT "heritage=external-dns" "owner=gone"`)
	return paged{records: []metav1.ObjectMeta{
		{Namespace: "ns", Name: "replaced", UID: "namesake"},
		{Namespace: "ns", Name: "deleting", UID: "deleting", DeletionTimestamp: new(metav1.Now())},
		{Namespace: "ns", Name: "alive", UID: "alive"},
	}}, zone
}

func TestAnOwnerIsAliveOnlyByItsUID(t *testing.T) {
	cluster, zone := setUp(t)
	orphans, err := Find(t.Context(), cluster, zone)
	require.NoError(t, err)
	var ids []string
	for _, o := range orphans {
		ids = append(ids, o.ID)
	}
	require.Equal(t, []string{"deleting", "gone", "replaced"}, ids)
}

func TestReclaimRemovesOnlyTheNamedOrphan(t *testing.T) {
	cluster, zone := setUp(t)
	zonetest.Add(t, zone, `ageless.db.example.test. TXT "heritage=assay-operator" "owner=ageless"`)
	before := zonetest.Under(t, zone, "db.example.test")
	forbidden := errors.New("forbidden")
	for _, c := range []struct {
		cluster paged
		id      string
		minAge  time.Duration
		want    error
	}{
		{cluster, "alive", 0, ErrAlive},
		{cluster, "", 0, ErrUnknown},
		{cluster, "gon", 0, ErrUnknown},
		{cluster, "gone", 2 * time.Hour, ErrYoung},
		{cluster, "ageless", time.Second, ErrYoung},
		{paged{records: cluster.records, lastly: forbidden}, "gone", 0, forbidden},
	} {
		_, err := Reclaim(t.Context(), c.cluster, zone, c.id, c.minAge)
		require.ErrorIs(t, err, c.want, c.id)
	}
	_, err := Find(t.Context(), paged{lastly: forbidden}, zone)
	require.ErrorIs(t, err, forbidden)
	require.Equal(t, before, zonetest.Under(t, zone, "db.example.test"))

	owner, err := Reclaim(t.Context(), cluster, zone, "gone", time.Minute)
	require.NoError(t, err)
	require.Equal(t, []string{"gone.db.example.test"}, owner.Hosts)
	require.ElementsMatch(t, before, append(zonetest.Under(t, zone, "db.example.test"), "gone A 192.0.2.1", "gone TXT gone"))
}
