package dnsrecord

import (
	"context"
	"errors"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

func (p *pass) publish(ctx context.Context) error {
	zone, err := p.zone(ctx)
	if err != nil {
		return err
	}
	if err := p.noteZone(ctx, zone); err != nil {
		return err
	}
	db, pods, err := p.members(ctx)
	if err != nil {
		return err
	}
	r := p.record
	want, incomplete := entries(r.Spec, db, pods)
	contents, err := zone.Publish(ctx, dnszone.Owner{ID: string(r.UID), Namespace: r.Namespace, Name: r.Name, Since: r.CreationTimestamp.Time}, want)
	p.owners = contents.OwnerIDs(r.Spec.RootDomain)
	if taken, ok := errors.AsType[*dnszone.TakenError](err); ok {
		return outcome.Stall("NameTaken", "%v; choose another root domain, or reclaim an owner that is gone with 'assay orphans'", taken)
	} else if err != nil {
		return err
	}
	return incomplete
}

// noteZone comes before the first write and after a read has worked. So a deletion waits for the
// zone whenever there may be entries, and never for one that was wrong from the start.
func (p *pass) noteZone(ctx context.Context, zone dnszone.Client) error {
	if p.record.Status.Zone != "" {
		return nil
	}
	if _, err := zone.Read(ctx); err != nil {
		return err
	}
	p.record.Status.Zone = zone.Zone
	return p.client.Status().Update(ctx, p.record)
}

// withdraw needs nothing from the record's namespace, so it ends in one that is being deleted.
func (p *pass) withdraw(ctx context.Context) error {
	if p.record.Status.Zone == "" {
		return nil
	}
	zone, err := p.zone(ctx)
	if err != nil {
		return err
	}
	contents, err := zone.Withdraw(ctx, string(p.record.UID))
	p.owners = contents.OwnerIDs(p.record.Spec.RootDomain)
	return err
}

func (p *pass) zone(ctx context.Context) (dnszone.Client, error) {
	spec, secret := p.record.Spec, &corev1.Secret{}
	key := client.ObjectKey{Namespace: p.ownNamespace, Name: spec.Zone}
	if err := p.live.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
		return dnszone.Client{}, err
	}
	if secret.Labels[dnszone.SecretLabel] != "true" {
		return dnszone.Client{}, outcome.Stall("ZoneNotFound", "there is no Secret %s with the label %s=true", key, dnszone.SecretLabel)
	}
	zone, err := dnszone.FromSecret(secret.Data)
	switch was := p.record.Status.Zone; {
	case err != nil:
		err = outcome.Stall("ZoneInvalid", "Secret %s: %v", key, err)
	case was != "" && was != zone.Zone:
		err = outcome.Stall("ZoneChanged", "Secret %s names the zone %s, but the entries are in %s; change it back", key, zone.Zone, was)
	case !zone.Holds(spec.RootDomain):
		err = outcome.Stall("OutsideZone", "spec.rootDomain %s is not in the zone %s", spec.RootDomain, zone.Zone)
	}
	return zone, err
}

// members returns no database if there is none, or it is being deleted.
func (p *pass) members(ctx context.Context) (*v1alpha1.MongoDB, []corev1.Pod, error) {
	db := &v1alpha1.MongoDB{}
	err := p.live.Get(ctx, client.ObjectKey{Namespace: p.record.Namespace, Name: p.record.Spec.Database}, db)
	if apierrors.IsNotFound(err) || !db.DeletionTimestamp.IsZero() {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	var pods corev1.PodList
	err = p.client.List(ctx, &pods, client.InNamespace(db.Namespace), client.MatchingLabels(objects.MemberLabels(db)))
	return db, pods.Items, err
}

// entries returns what the zone should hold now and, if that is not yet all, a wait.
func entries(spec v1alpha1.DNSRecordSpec, db *v1alpha1.MongoDB, pods []corev1.Pod) (want dnszone.Entries, incomplete error) {
	want = dnszone.Entries{Addresses: map[string][]netip.Addr{}, TTL: uint32(spec.TTL)}
	if db == nil {
		return want, outcome.Wait("DatabaseNotFound", "waiting for a MongoDB named %s", spec.Database)
	}
	byPod := map[string][]netip.Addr{}
	for i := range pods {
		byPod[pods[i].Name] = addressesOf(&pods[i])
	}
	for ordinal := range size(db) {
		pod := objects.PodName(db, ordinal)
		want.Addresses[pod+"."+spec.RootDomain] = byPod[pod]
		if len(byPod[pod]) == 0 && incomplete == nil {
			incomplete = outcome.Wait("MemberPending", "waiting for pod %s to have an address", pod)
		}
	}
	return want, incomplete
}

// size counts a departing member for as long as it is in the replica set.
func size(db *v1alpha1.MongoDB) int { return int(max(db.Spec.Members, db.Status.Members)) }

// addressesOf returns none for a pod that is ending, as another may soon have them.
func addressesOf(pod *corev1.Pod) (addresses []netip.Addr) {
	if !pod.DeletionTimestamp.IsZero() || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	for _, ip := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
