package upgrade

import (
	"context"
	"errors"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const backupName = "before-upgrade"

func with(args sdk.Args, params map[string]string) sdk.Args {
	args.Params = params
	return args
}

// prepareStore lets the members start while the S3 server does.
func (u *upgradeRun) prepareStore(ctx context.Context) (err error) {
	if u.Args.Store, err = u.StartS3(ctx); err != nil {
		return err
	}
	if _, err := u.Start(ctx, sdk.OpCreate, u.Args); err != nil {
		return err
	}
	if _, err := u.OpenBucket(ctx, u.Args.Store); err != nil {
		return err
	}
	return u.Do(ctx, sdk.OpStore, sdk.Args{Store: u.Args.Store})
}

func (u *upgradeRun) backUp(ctx context.Context) {
	if u.noBackup == nil {
		u.noBackup = ofPrevious("make a backup", u.Do(ctx, sdk.OpBackup, with(u.Args, map[string]string{"backup": backupName})))
	}
}

func (u *upgradeRun) restore(ctx context.Context) (_ string, err error) {
	switch {
	case u.noBackup != nil:
		return "", u.noBackup
	case u.fresh == nil:
		return "", errors.New("the candidate made no database to restore into")
	}
	target, args := u.fresh, with(u.freshArgs, map[string]string{"restore": "after-upgrade", "backup": backupName, "source": u.Args.Name})
	if u.Declares(declaration.RestoreCreatesDatabase) {
		args.Name = "restored"
	}
	if err := u.Do(ctx, sdk.OpRestore, args); err != nil {
		return "", err
	}
	if u.Supports(sdk.OpInspect) {
		if err := u.Do(ctx, sdk.OpInspect, args); err != nil {
			return "", err
		}
	}
	if steps.RestoreRebuilds(u.T) {
		if target, err = steps.AwaitRestored(ctx, u.T, args); err != nil {
			return "", err
		}
	}
	accounts := []sdk.Account{target.Application}
	if u.Declares(declaration.RestoreBringsAccounts) {
		accounts = append(accounts, u.old.Application)
	}
	return "a new database got " + seeded, holdsSeed(ctx, target, accounts...)
}
