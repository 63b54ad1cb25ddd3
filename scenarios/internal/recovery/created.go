package recovery

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// creates says that a restore makes its own database.
func (r *recoveryRun) creates() bool { return r.Declares(declaration.RestoreCreatesDatabase) }

// unmade describes a database that a restore is to create.
func (r *recoveryRun) unmade(name string) *instance {
	return &instance{args: sdk.Args{Name: name, Members: 1, DeleteVolumes: true, Store: r.source.args.Store}}
}

// discard deletes a database that a restore has created, if the profile can.
func (r *recoveryRun) discard(ctx context.Context, s *instance) error {
	if !r.Supports(sdk.OpDelete) {
		return nil
	}
	return sdk.Inconclusive(r.Do(ctx, sdk.OpDelete, s.args))
}

// checkExistingKept is what recovery.nonempty-refused expects of such a restore.
func checkExistingKept() sdk.Check {
	c := checkNonemptyRefused
	c.Declaration, c.ExpectedIfDeclared = declaration.RestoreCreatesDatabase, "a restore that names a database which exists leaves its data untouched and in service"
	return c
}

// aimAtSpare asks for a restore that would create a database which exists. An operator may ignore that, and
// so never say that it is done. The judge is therefore to be called once it has finished later restores.
func (r *recoveryRun) aimAtSpare(ctx context.Context) (judge func() (string, error)) {
	before, err := r.useSpare(ctx)
	answer := "was taken"
	if err == nil {
		_, err = r.Start(ctx, sdk.OpRestore, r.restoreArgs(r.spare, "into-used"))
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
			answer, err = "was refused by the apiserver", nil
		}
	}
	return func() (string, error) {
		if err != nil {
			return "", err
		}
		after, err := r.spare.data.Read(ctx)
		if err != nil {
			return "", err
		}
		if err := before.UnchangedIn(after); err != nil {
			return "", fmt.Errorf("the restore changed a database that existed: %w", err)
		}
		return "the request " + answer + "; after two later restores the data is as it was, and the application account reads it", r.spareServes(ctx)
	}
}

func (r *recoveryRun) createFromDamaged(ctx context.Context, damage string) (string, error) {
	s := r.unmade("damaged")
	err := judgeRefused("with "+damage+", the restore", r.Do(ctx, sdk.OpRestore, r.restoreArgs(s, "damaged")), sdk.RefusedDamaged)
	if err == nil {
		err = r.servesNobody(ctx, s)
	}
	return "with " + damage + " it was refused as damaged, and no member of the new database served an application", errors.Join(err, r.discard(ctx, s))
}

// servesNobody is for a database whose restore was refused. Without members or Secrets it has no clients.
func (r *recoveryRun) servesNobody(ctx context.Context, s *instance) error {
	db, err := r.Database(ctx, s.args)
	if errors.As(err, new(*sdk.Miscount)) || apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return db.EachMember(func(_ int, m sdk.Member) error {
		for _, account := range []sdk.Account{db.Application, r.source.Application} {
			if m.ContainerID != "" && engines.Of(db).Try(ctx, engine.Client{Host: m.Host, Account: account}, engine.Read) == nil {
				return sdk.Violation("it serves the account %s, although its restore was refused", account.Username)
			}
		}
		return nil
	})
}
