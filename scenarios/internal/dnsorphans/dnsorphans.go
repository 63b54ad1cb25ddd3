// Package dnsorphans is the built-in scenario dns-orphans.
package dnsorphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "dns-orphans",
		Summary:   "Three databases publish DNS records under one domain; the records of two are orphaned, found and removed",
		Needs:     []string{sdk.OpCreate, sdk.OpDelete, sdk.OpPublish, sdk.OpUnpublish},
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       run,
	}.With(checkOwnersListed, checkDeletedWithOwner, checkOrphanDetected, checkOrphanReclaimed, checkOthersUntouched)
}

// domain is the root domain and its owners. The first two share an operator; the third has its own.
type domain struct {
	t                        *sdk.T
	zone                     *servedZone
	kept, stripped, stranded *dnsOwner
}

func (d *domain) owners() []*dnsOwner { return []*dnsOwner{d.kept, d.stripped, d.stranded} }

func run(ctx context.Context, t *sdk.T) error {
	t.Step("start a DNS server, a second operator and three databases")
	d, err := openDomain(ctx, t)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Abandon(ctx, err, Scenario().Definitions...)
		return nil
	} else if err != nil {
		return err
	}
	defer d.zone.saveJournal(t)

	t.Step("publish all three at once")
	if !d.check(ctx, checkOwnersListed, func() (string, error) { return d.publish(ctx, d.owners()...) }, d.owners()...) {
		return nil
	}

	t.Step("delete one record, and make it again")
	if !d.check(ctx, checkDeletedWithOwner, func() (string, error) { return d.deleteRecord(ctx, d.stripped) }, d.stripped) ||
		!d.check(ctx, checkOwnersListed, func() (string, error) { return d.publish(ctx, d.stripped) }, d.stripped) {
		return nil
	}

	t.Step("strip one record's finalizers, and delete another's operator before it")
	var stuck sdk.Operation
	if !d.check(ctx, checkOrphanDetected, func() (_ string, err error) {
		if err := d.awaitDetected(ctx, nil, t, d.stranded.T); err != nil {
			return "", fmt.Errorf("with every owner alive: %w", err)
		}
		if stuck, err = d.makeOrphans(ctx); err != nil {
			return "", err
		}
		return fmt.Sprintf("with every owner alive none was shown; then %s, stripped of its finalizers, and %s, whose operator's namespace went first",
			d.stripped, d.stranded), d.awaitDetected(ctx, d.owners()[1:], t)
	}, d.stripped) {
		return nil
	}

	t.Step("reclaim the orphans")
	for _, o := range d.owners()[1:] {
		if !d.check(ctx, checkOrphanReclaimed, func() (string, error) { return d.reclaim(ctx, o) }, o) {
			return nil
		}
	}

	t.Step("bring the second operator back, and delete the last owner's database")
	if err := d.stranded.RestoreOperator(ctx); err != nil {
		return err
	}
	if d.check(ctx, checkDeletedWithOwner, func() (string, error) {
		return fmt.Sprintf("its returning operator let the reclaimed %s go", d.stranded), stuck.Wait(ctx)
	}) {
		d.check(ctx, checkDeletedWithOwner, func() (string, error) { return d.deleteDatabase(ctx, d.kept) }, d.kept)
	}
	return nil
}

func openDomain(ctx context.Context, t *sdk.T) (*domain, error) {
	sibling, err := t.Sibling(ctx)
	if err != nil {
		return nil, err
	}
	d := &domain{
		t: t, kept: newDNSOwner(t, "kept"), stripped: newDNSOwner(t, "stripped"),
		stranded: newDNSOwner(&sdk.T{Fixture: sibling, Recorder: t.Recorder, Seed: t.Seed}, "stranded"),
	}
	serving := steps.InBackground(func() (*servedZone, error) { return serveZone(ctx, t) })
	created := eachOwner(d.owners(), func(o *dnsOwner) error { return o.create(ctx) })
	if d.zone, err = serving(); created != nil {
		t.Abandon(ctx, created, checkOwnersListed)
	}
	return d, errors.Join(created, err)
}

// check makes a check, and then judges what the server's journal gained meanwhile: only the actors'
// entries may have changed. The zone alone would not show an entry that its owner has since put back.
func (d *domain) check(ctx context.Context, c sdk.Check, judge func() (string, error), actors ...*dnsOwner) bool {
	passed := d.t.Judge(ctx, c, judge)
	others := slices.Clone(d.zone.bystanders)
	for _, o := range d.owners() {
		if !slices.Contains(actors, o) {
			others = append(others, o.host)
		}
	}
	d.t.Judge(ctx, checkOthersUntouched, func() (string, error) {
		changes, err := d.zone.news(ctx)
		if err != nil {
			return "", err
		}
		// Owners that publish at once are all actors, but none has a reason to remove a marker.
		return fmt.Sprintf("during %s, none of %d changes was to the %d names of others", c.ID, len(changes), len(others)),
			judgeUntouched(changes, others, c == checkOwnersListed)
	})
	return passed
}

func (d *domain) publish(ctx context.Context, owners ...*dnsOwner) (string, error) {
	if err := eachOwner(owners, func(o *dnsOwner) error { return o.publish(ctx, d.zone.Client) }); err != nil {
		return "", err
	}
	return fmt.Sprintf("the zone and each status have %v", d.owners()),
		steps.Settle(ctx, "the owners to be listed", steps.Settling, func(ctx context.Context) error { return d.judgeListed(ctx, d.owners(), d.owners()) })
}

func (d *domain) deleteRecord(ctx context.Context, o *dnsOwner) (string, error) {
	if err := o.Do(ctx, sdk.OpUnpublish, o.args); err != nil {
		return "", err
	}
	zone, err := d.zone.Read(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("once the DNSRecord %s was gone, so were its entries", o), o.judgeGone(zone)
}

// deleteDatabase is for the last owner, after which the zone must be as it began.
func (d *domain) deleteDatabase(ctx context.Context, o *dnsOwner) (string, error) {
	if _, err := o.Start(ctx, sdk.OpDelete, o.args); err != nil {
		return "", err
	}
	return fmt.Sprintf("once the database of %s was deleted, the zone held nothing that it had not begun with", o),
		steps.Settle(ctx, "the database's entries to go", sdk.Patience, func(ctx context.Context) error {
			zone, err := d.zone.Read(ctx)
			if err != nil {
				return err
			}
			return judgeNothingNew(d.zone.initial, zone)
		})
}

// makeOrphans returns the stranded owner's deletion, which has no operator to finish it.
func (d *domain) makeOrphans(ctx context.Context) (stuck sdk.Operation, err error) {
	if err := d.stripped.deleteUnfinalized(ctx); err != nil {
		return nil, err
	}
	if err := d.stranded.RemoveOperator(ctx); err != nil {
		return nil, err
	}
	if stuck, err = d.stranded.Start(ctx, sdk.OpUnpublish, d.stranded.args); err != nil {
		return nil, err
	}
	zone, err := d.zone.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(d.stripped.judgePublished(zone), d.stranded.judgePublished(zone)); err != nil {
		return nil, errors.New("the faults did not leave two orphans: " + err.Error())
	}
	return stuck, nil
}

// reclaim takes the steps of 'assay orphans --reclaim'.
func (d *domain) reclaim(ctx context.Context, o *dnsOwner) (string, error) {
	report, err := d.scan(ctx)
	if err != nil {
		return "", err
	}
	if _, refusal := report.Choose([]string{orphan.DNSItem(d.kept.id)}, 0); refusal == nil {
		return "", sdk.Violation("the live owner %s could be reclaimed", d.kept)
	}
	if unnamed, _ := report.Choose(nil, 0); len(dnsOwnersIn(unnamed)) > 0 {
		return "", sdk.Violation("%v could be reclaimed without being named", dnsOwnersIn(unnamed))
	}
	chosen, err := report.Choose([]string{orphan.DNSItem(o.id)}, 0)
	if err == nil {
		err = report.Reclaim(ctx, chosen, 0)
	}
	if err != nil {
		return "", err
	}
	zone, err := d.zone.Read(ctx)
	if err == nil {
		err = o.judgeGone(zone)
	}
	if err != nil {
		return "", err
	}
	o.reclaimed = true
	left := slices.DeleteFunc(d.owners()[1:], func(o *dnsOwner) bool { return o.reclaimed })
	return fmt.Sprintf("neither the live owner nor an unnamed one could be chosen; %s went from the zone, the status and the metrics", o), d.awaitDetected(ctx, left, d.t)
}
