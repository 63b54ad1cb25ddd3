package backup

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/binding"
	"github.com/assay/assay/operator/internal/outcome"
)

func (p *restorePass) holdsFence() bool {
	return p.db.Fenced() && p.db.Status.Fence.RestoreUID == string(p.restore.UID)
}

// setFence locks on the database's version, so of two restores only one gets it.
func (p *restorePass) setFence(ctx context.Context, fence *v1alpha1.Fence) error {
	db := p.db.DeepCopy()
	db.Status.Fence = fence
	if err := p.guard.Client.Status().Update(ctx, db); err != nil {
		return err
	}
	p.db = db
	return nil
}

// secureTarget returns nil once no application can reach the database, and it holds nothing but what restores have loaded.
func (p *restorePass) secureTarget(ctx context.Context) error {
	if !p.holdsFence() {
		if err := p.raiseFence(ctx); err != nil {
			return err
		}
	}
	fence := *p.db.Status.Fence
	if !fence.Closed {
		return outcome.Wait("Fencing", "waiting for database %s to drop its application account", p.db.Name)
	}
	if err := binding.AwaitFenced(ctx, p.guard.Live, p.db); err != nil || fence.Loading {
		return err
	}
	// An application may have written between the first look and the fence.
	if err := p.requireEmpty(ctx); err != nil {
		return err
	}
	fence.Loading = true
	return p.setFence(ctx, &fence)
}

// raiseFence takes over from a restore that has failed or is gone.
func (p *restorePass) raiseFence(ctx context.Context) error {
	fence := v1alpha1.Fence{Restore: p.restore.Name, RestoreUID: string(p.restore.UID)}
	if held := p.db.Status.Fence; held != nil {
		holder := &v1alpha1.MongoDBRestore{}
		if err := p.guard.Live.Get(ctx, client.ObjectKey{Namespace: p.db.Namespace, Name: held.Restore}, holder); client.IgnoreNotFound(err) != nil {
			return err
		}
		if string(holder.UID) == held.RestoreUID && holder.Status.Phase != v1alpha1.Failed {
			return outcome.Wait("TargetBusy", "waiting for the restore %s, which holds database %s; delete it to load this one in its place", held.Restore, p.db.Name)
		}
		fence.Loading = held.Loading
	} else if err := p.requireEmpty(ctx); err != nil {
		return err
	}
	if err := p.setFence(ctx, &fence); err != nil {
		return err
	}
	p.announce(ctx, p.restore, "Fenced", "shut applications out of database "+p.db.Name)
	return nil
}

// requireEmpty is asked only while nothing has been loaded, so what it finds is the applications' own, and they get it back.
func (p *restorePass) requireEmpty(ctx context.Context) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	names, err := p.conn.Databases(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	if err := p.liftFence(ctx); err != nil {
		return err
	}
	return p.refuse(ctx, "TargetNotEmpty", fmt.Sprintf("database %s has collections in %.200s; restore into a new MongoDB", p.db.Name, strings.Join(names, ", ")))
}

func (p *restorePass) liftFence(ctx context.Context) error {
	if !p.holdsFence() {
		return nil
	}
	if err := p.setFence(ctx, nil); err != nil {
		return err
	}
	p.announce(ctx, p.restore, "Opened", "let applications into database "+p.db.Name)
	return nil
}
