// Package dnsorphan finds the owners in a zone that have no DNSRecord in a cluster, and removes one.
// Such an owner may be alive in another cluster, so nothing here removes more than the id that it is given.
package dnsorphan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/dnszone"
)

const pageSize = 500

// RecordKind is the kind of an owner.
var RecordKind = schema.GroupVersionKind{Group: "db.assay.internal", Version: "v1alpha1", Kind: "DNSRecord"}

// The reasons why Reclaim leaves an owner alone.
var (
	ErrUnknown = errors.New("it has no entries")
	ErrAlive   = errors.New("its DNSRecord exists")
	ErrYoung   = errors.New("it is too young")
)

// Zones returns the zones that the Secrets in the operator's namespace describe.
func Zones(ctx context.Context, cluster client.Reader, namespace string) ([]dnszone.Client, error) {
	var zones []dnszone.Client
	for next, more := "", true; more; more = next != "" {
		var page corev1.SecretList
		if err := cluster.List(ctx, &page, client.InNamespace(namespace), client.MatchingLabels{dnszone.SecretLabel: "true"}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing the zone Secrets of %s: %w", namespace, err)
		}
		for _, s := range page.Items {
			zone, err := dnszone.FromSecret(s.Data)
			if err != nil {
				return nil, fmt.Errorf("the Secret %s/%s: %w", namespace, s.Name, err)
			}
			zones = append(zones, zone)
		}
		next = page.Continue
	}
	return zones, nil
}

// Find returns the zone's owners whose DNSRecord is not in the cluster, which must be read consistently.
// One that is being deleted counts as gone: its controller would only remove the entries, and may be gone too.
func Find(ctx context.Context, cluster client.Reader, zone dnszone.Client) ([]dnszone.Owner, error) {
	// The zone comes first, since a DNSRecord is older than its entries.
	contents, err := zone.Read(ctx)
	if err != nil {
		return nil, err
	}
	return gone(ctx, cluster, contents.Owners())
}

func gone(ctx context.Context, cluster client.Reader, owners []dnszone.Owner) ([]dnszone.Owner, error) {
	alive := map[string]bool{}
	for _, o := range owners {
		alive[o.ID] = false
	}
	for next, more := "", len(owners) > 0; more; more = next != "" {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(RecordKind.GroupVersion().WithKind(RecordKind.Kind + "List"))
		if err := cluster.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing the DNSRecords of all namespaces: %w", err)
		}
		for _, record := range page.Items {
			if _, inZone := alive[string(record.UID)]; inZone {
				alive[string(record.UID)] = record.DeletionTimestamp.IsZero()
			}
		}
		next = page.Continue
	}
	return slices.DeleteFunc(owners, func(o dnszone.Owner) bool { return alive[o.ID] }), nil
}

// Reclaim removes one owner's entries, if the cluster still lacks it and it was made at least minAge ago.
func Reclaim(ctx context.Context, cluster client.Reader, zone dnszone.Client, id string, minAge time.Duration) (dnszone.Owner, error) {
	contents, err := zone.Read(ctx)
	if err != nil {
		return dnszone.Owner{}, err
	}
	named := slices.DeleteFunc(contents.Owners(), func(o dnszone.Owner) bool { return o.ID != id })
	if len(named) == 0 {
		return dnszone.Owner{}, fmt.Errorf("not removing the owner %q: %w in %s", id, ErrUnknown, zone.Zone)
	}
	owner := named[0]
	if minAge > 0 && owner.Since.IsZero() {
		return owner, fmt.Errorf("not removing the owner %s: its marker gives no age, so %w for any minimum but 0", id, ErrYoung)
	}
	if age := time.Since(owner.Since); minAge > 0 && age < minAge {
		return owner, fmt.Errorf("not removing the owner %s: %w, at %s of %s", id, ErrYoung, age.Round(time.Second), minAge)
	}
	switch orphans, err := gone(ctx, cluster, named); {
	case err != nil:
		return owner, err
	case len(orphans) == 0:
		return owner, fmt.Errorf("not removing the owner %s (%s/%s): %w", id, owner.Namespace, owner.Name, ErrAlive)
	}
	_, err = zone.Withdraw(ctx, id)
	return owner, err
}
