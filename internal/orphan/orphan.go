// Package orphan finds what the built-in operator has made and no longer has an owner, and removes it.
//
// Each source lists its things before it lists their owners. An owner is older than its things, so one
// that is made during a scan is never missed.
package orphan

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/dnszone"
)

// sources find the items. They only read.
var sources = []func(context.Context, *Scope) ([]Item, error){
	claims,
	volumes,
	backups,
	plans,
	prefixes,
	dnsOwners,
}

// Scope says where to look.
type Scope struct {
	// Client must read past any cache.
	Client client.Client
	// Namespaces are those of the owners. None means all.
	Namespaces []string
	// OperatorNamespace holds the Secrets that describe stores and zones.
	OperatorNamespace string
	// Stores, if there are any, are used in place of those Secrets.
	Stores []corev1.Secret
	// Zones, likewise.
	Zones []dnszone.Client
	// Dial, if set, reaches the servers that the Secrets name.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	cluster string
	stores  []*store
	// deleteWait, if set, replaces finalizerWait.
	deleteWait time.Duration
	// stuck are the lists of finalizers that have outlasted it.
	stuck []string
}

func (s *Scope) covers(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
}

// Kind is what sort of thing an item is.
type Kind string

// The kinds.
const (
	KindClaim  Kind = "claim"
	KindVolume Kind = "volume"
	KindBackup Kind = "backup"
	KindPlan   Kind = "plan"
	KindPrefix Kind = "prefix"
	KindDNS    Kind = "dns"
)

var kinds = []Kind{KindClaim, KindVolume, KindBackup, KindPlan, KindPrefix, KindDNS}

// State says why an item is still there.
type State string

// The states.
const (
	// Orphaned is what nobody meant to keep.
	Orphaned State = "orphaned"
	// Retained is what was kept on purpose, or may have been.
	Retained State = "retained"
	// Foreign has another cluster's marker.
	Foreign State = "foreign"
	// Unmarked is in a store, and has no marker.
	Unmarked State = "unmarked"
)

var states = []State{Orphaned, Retained, Foreign, Unmarked}

// Owner is the resource that an item was made for.
type Owner = backupstore.Owner

// Item is one thing whose owner is not in the cluster.
type Item struct {
	// ID names it to Choose. A namesake has another.
	ID    string `json:"id"`
	Kind  Kind   `json:"kind"`
	State State  `json:"state"`
	Owner Owner  `json:"owner,omitzero"`
	Bytes int64  `json:"bytes,omitempty"`
	// Objects counts those in a prefix.
	Objects int `json:"objects,omitempty"`
	// Since is when it was made or, for a prefix, last written to.
	Since time.Time `json:"since,omitzero"`
	Note  string    `json:"note,omitempty"`
	// OnlyByName keeps an orphan from being reclaimed with the rest.
	OnlyByName bool `json:"onlyByName,omitempty"`
	// Remove looks at the item and its owner again, and then deletes it. It is nil for what must never be removed.
	Remove func(ctx context.Context, minAge time.Duration) error `json:"-"`
}

// Report is the result of a scan.
type Report struct {
	// Cluster is the UID of the namespace kube-system.
	Cluster string `json:"cluster"`
	// Stores are the buckets that were read.
	Stores []string `json:"stores"`
	// Zones are the DNS zones that were read.
	Zones []string `json:"zones,omitempty"`
	// Items are ordered by state, kind and id.
	Items []Item `json:"items,omitempty"`
	// Reclaimed are the ids of what has been removed since.
	Reclaimed []string `json:"reclaimed,omitempty"`
}

// Count returns how many items are in a state.
func (r *Report) Count(state State) (n int) {
	for i := range r.Items {
		if r.Items[i].State == state {
			n++
		}
	}
	return n
}

// Scan only reads. Any lookup that fails is an error, so a report is always whole.
// Its connections last until ctx ends.
func Scan(ctx context.Context, s Scope) (*Report, error) {
	s.Namespaces = slices.Compact(slices.Sorted(slices.Values(s.Namespaces)))
	var system corev1.Namespace
	if err := s.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, fmt.Errorf("identifying the cluster: %w", err)
	}
	s.cluster = string(system.UID)
	if err := s.openStores(ctx); err != nil {
		return nil, err
	}
	zones, err := s.openZones(ctx)
	if err != nil {
		return nil, err
	}
	report := &Report{Cluster: s.cluster, Stores: []string{}, Zones: zones}
	for _, st := range s.stores {
		report.Stores = append(report.Stores, st.url(st.Prefix))
	}
	for _, find := range sources {
		items, err := find(ctx, &s)
		if err != nil {
			return nil, err
		}
		if report.Items == nil {
			report.Items = items // spares a large copy
		} else {
			report.Items = append(report.Items, items...)
		}
	}
	slices.SortFunc(report.Items, func(a, b Item) int {
		return cmp.Or(
			slices.Index(states, a.State)-slices.Index(states, b.State),
			slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
			cmp.Compare(a.ID, b.ID))
	})
	return report, nil
}
