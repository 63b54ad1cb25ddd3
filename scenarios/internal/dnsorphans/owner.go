package dnsorphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/orphan/dnsorphan"
	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// dnsOwner is a database of one member, with a DNSRecord of the same name.
type dnsOwner struct {
	*sdk.T
	args sdk.Args
	// id is the record's UID, and host and ip are the entry that it should have.
	id, host, ip string
	reclaimed    bool
}

func newDNSOwner(t *sdk.T, name string) *dnsOwner {
	return &dnsOwner{T: t, args: sdk.Args{Name: name, Members: 1, DeleteVolumes: true}}
}

func (o *dnsOwner) String() string { return fmt.Sprintf("%s (%s)", o.args.Name, o.id) }

// eachOwner visits all at once.
func eachOwner(owners []*dnsOwner, visit func(*dnsOwner) error) error {
	var visits []func() (struct{}, error)
	for _, o := range owners {
		visits = append(visits, steps.InBackground(func() (struct{}, error) { return struct{}{}, visit(o) }))
	}
	var errs []error
	for i, wait := range visits {
		if _, err := wait(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", owners[i].args.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (o *dnsOwner) create(ctx context.Context) error {
	db, err := o.Provide(ctx, sdk.OpCreate, o.args)
	if err != nil {
		return err
	}
	var pod corev1.Pod
	err = o.Client().Get(ctx, client.ObjectKey{Namespace: o.Namespace(), Name: db.Members[0].Pod}, &pod)
	o.host, o.ip = pod.Name+"."+rootDomain, pod.Status.PodIP
	return err
}

func (o *dnsOwner) publish(ctx context.Context, zone dnszone.Client) error {
	o.args.Params = map[string]string{
		"rootDomain": rootDomain, "server": zone.Server, "zone": zone.Zone, "keyName": zone.Key.Name, "keySecret": zone.Key.Secret,
	}
	if err := o.Do(ctx, sdk.OpPublish, o.args); err != nil {
		return err
	}
	record, err := o.record(ctx)
	o.id = string(record.GetUID())
	return err
}

func (o *dnsOwner) record(ctx context.Context) (*unstructured.Unstructured, error) {
	record := &unstructured.Unstructured{}
	record.SetGroupVersionKind(dnsorphan.RecordKind)
	return record, o.Client().Get(ctx, client.ObjectKey{Namespace: o.Namespace(), Name: o.args.Name}, record)
}

func (o *dnsOwner) domainOwners(ctx context.Context) ([]string, error) {
	record, err := o.record(ctx)
	if err != nil {
		return nil, err
	}
	ids, _, err := unstructured.NestedStringSlice(record.Object, "status", "domainOwners")
	return ids, err
}

// deleteUnfinalized is the fault of an impatient administrator. The precondition makes it start over
// if the operator puts its finalizer back in between.
func (o *dnsOwner) deleteUnfinalized(ctx context.Context) error {
	return sdk.Inconclusive(sdk.Await(ctx, "a deletion without finalizers", sdk.Patience, func(ctx context.Context) error {
		record, err := o.record(ctx)
		if err != nil {
			return err
		}
		strip := fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, o.id)
		if err := o.Client().Patch(ctx, record, client.RawPatch(types.MergePatchType, strip)); err != nil {
			return err
		}
		return o.Client().Delete(ctx, record, client.Preconditions{UID: new(record.GetUID()), ResourceVersion: new(record.GetResourceVersion())})
	}))
}

// judgePublished and judgeGone look at the records' text, so that a fault in reading markers cannot hide one.
func (o *dnsOwner) judgePublished(zone dnszone.Contents) error {
	var addresses []string
	marked := false
	for _, rr := range zone.At(o.host) {
		switch rr.Header().Rrtype {
		case dns.TypeA, dns.TypeAAAA:
			addresses = append(addresses, dns.Field(rr, 1))
		case dns.TypeTXT:
			marked = marked || o.id != "" && strings.Contains(rr.String(), o.id)
		}
	}
	switch {
	case !slices.Contains(addresses, o.ip):
		return sdk.Violation("%s has the addresses %v, not the pod's %s", o.host, addresses, o.ip)
	case !marked:
		return sdk.Violation("%s has no TXT record with its owner's id %s", o.host, o.id)
	}
	return nil
}

func (o *dnsOwner) judgeGone(zone dnszone.Contents) error {
	left := slices.DeleteFunc(slices.Clone(zone.Records), func(rr dns.RR) bool {
		return dnszone.HostOf(rr) != o.host && !strings.Contains(rr.String(), o.id)
	})
	if len(left) > 0 {
		return sdk.Violation("%s is gone, but the zone still has %s", o, describeRecords(left))
	}
	return nil
}
