package orphan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/orphan/dnsorphan"
	"github.com/assay/assay/internal/shared/dnszone"
)

// DNSItem returns the id of the item for an owner in a zone.
func DNSItem(ownerID string) string { return string(KindDNS) + "/" + ownerID }

// openZones leaves each zone in s.Zones once, and returns their names.
func (s *Scope) openZones(ctx context.Context) (names []string, err error) {
	given := s.Zones
	if len(given) == 0 {
		if given, err = dnsorphan.Zones(ctx, s.Client, s.OperatorNamespace); err != nil {
			return nil, err
		}
	}
	s.Zones = nil
	for _, zone := range given {
		if name := zone.Zone + " at " + zone.Server; !slices.Contains(names, name) {
			zone.Dial = s.Dial
			names, s.Zones = append(names, name), append(s.Zones, zone)
		}
	}
	return names, nil
}

// dnsOwners are removed only by name, since a marker does not say in which cluster its owner lives.
func dnsOwners(ctx context.Context, s *Scope) (items []Item, err error) {
	for _, zone := range s.Zones {
		owners, err := dnsorphan.Find(ctx, s.Client, zone)
		if err != nil {
			return nil, err
		}
		for _, o := range owners {
			if !s.covers(o.Namespace) {
				continue
			}
			items = append(items, Item{
				ID: DNSItem(o.ID), Kind: KindDNS, State: Orphaned, OnlyByName: true,
				Owner: Owner{Namespace: o.Namespace, Name: o.Name, UID: o.ID}, Since: o.Since,
				Note: fmt.Sprintf("%s; it may be alive in another cluster", strings.Join(o.Hosts, ", ")),
				Remove: func(ctx context.Context, minAge time.Duration) error {
					return s.removeDNSOwner(ctx, zone, o.ID, minAge)
				},
			})
		}
	}
	return items, nil
}

func (s *Scope) removeDNSOwner(ctx context.Context, zone dnszone.Client, id string, minAge time.Duration) error {
	_, err := dnsorphan.Reclaim(ctx, s.Client, zone, id, minAge)
	switch {
	case errors.Is(err, dnsorphan.ErrUnknown):
		return nil // it has gone since the scan
	case errors.Is(err, dnsorphan.ErrAlive), errors.Is(err, dnsorphan.ErrYoung):
		return kept("%v", err)
	}
	return err
}
