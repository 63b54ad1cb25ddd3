package database

import (
	"context"

	"github.com/assay/assay/operator/internal/connect"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/plan"
)

// uninspectedAnnotation is on a claim that may hold a part of a restore.
const uninspectedAnnotation = "db.assay.internal/uninspected-restore"

// closeFence drops the application account for a restore. It is done here, by the account's
// one writer, so that no pass that began before the fence can bring it back.
func (p *pass) closeFence(ctx context.Context) error {
	if err := p.markUninspected(ctx); err != nil {
		return err
	}
	primary := p.primary()
	if !p.db.Fenced() || p.db.Status.Fence.Closed || primary == plan.NoPrimary {
		return nil
	}
	set := &connect.Set{Primary: p.members[primary].conn}
	for _, m := range p.members {
		if m.answers() && (m.probe.Primary || m.probe.Secondary) {
			set.Members = append(set.Members, m.conn)
		}
	}
	if err := set.Revoke(ctx, string(objects.AppSecret)); err != nil {
		return err
	}
	p.db.Status.Fence.Closed = true
	p.announce(ctx, "Fenced", "dropped the application account for the restore "+p.db.Status.Fence.Restore)
	return nil
}

// markUninspected copies the fence to the claims, which outlive the status, so that adopting them
// cannot open a half-restored database.
func (p *pass) markUninspected(ctx context.Context) error {
	mark := "null"
	if p.db.Fenced() {
		mark = `"true"`
	}
	for _, m := range p.members {
		if m.claim == nil || (m.claim.Annotations[uninspectedAnnotation] != "") == p.db.Fenced() {
			continue
		}
		if err := p.annotateClaim(ctx, m.claim, uninspectedAnnotation, mark); err != nil {
			return err
		}
	}
	return nil
}
