// Package upgrade is the built-in scenario upgrade.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const members, grown = 3, 5

var errNotTakenOver = errors.New("the candidate did not take over")

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:          catalog.Upgrade,
		Summary:       "The previous release makes a database, a backup and, for MongoDB, a binding; the candidate replaces it under traffic, and must carry on with them",
		Suite:         2,
		Needs:         []string{sdk.OpCreate},
		Engines:       evidence.Engines(),
		NeedsData:     true,
		NeedsPrevious: true,
		Heavy:         true,
		Timeout:       25 * time.Minute,
		Run:           run,
	}.With(checks()...)
}

// upgradeRun is what the steps of the scenario share.
type upgradeRun struct {
	*traffic.Session
	// old is the database as the previous release presented it, and made has its members and volumes.
	old  *sdk.Database
	made *traffic.Resize
	// marks are those of its members' files, and firstPrimary is the host that was its primary then.
	marks        map[string]string
	firstPrimary string
	// noBackup is why there is no backup to restore.
	noBackup error
	binding  binding
	// replaced says that only the candidate runs.
	replaced bool
	// fresh is the database that the candidate makes. It is nil until it runs.
	fresh     *sdk.Database
	freshArgs sdk.Args
}

func run(ctx context.Context, t *sdk.T) error {
	u := &upgradeRun{Session: &traffic.Session{T: t, Args: sdk.Args{Name: "db", Members: members, DeleteVolumes: true}}}

	t.Step("have the previous release make a database with data")
	if err := u.create(ctx); err != nil {
		return ofPrevious("make a database", err)
	}
	t.Step("have the previous release make a backup and a binding")
	bound := steps.InBackground(func() (binding, error) { return u.bind(ctx), nil })
	u.backUp(ctx)
	u.binding, _ = bound()

	var cutShort error
	err := u.Serve(ctx, func() { cutShort = u.upgrade(ctx) })
	if u.replaced {
		t.Step("delete what the previous release made")
		t.Judge(ctx, checkDeletes, func() (string, error) { return u.remove(ctx) })
	}
	return errors.Join(cutShort, err)
}

// ofPrevious keeps what the previous release did wrong from failing the candidate.
func ofPrevious(what string, err error) error {
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("the previous release did not %s: %s", what, err.Error())
}

func (u *upgradeRun) create(ctx context.Context) (err error) {
	if u.noBackup = u.lacks(sdk.OpStore, sdk.OpBackup, sdk.OpRestore); u.noBackup == nil {
		if err := u.prepareStore(ctx); err != nil {
			return err
		}
	}
	if u.DB, err = u.Provide(ctx, sdk.OpCreate, u.Args); err != nil {
		return err
	}
	primary, err := u.Server().AwaitHealthy(ctx, sdk.Patience)
	if err != nil {
		return err
	}
	u.old, u.made, u.firstPrimary = u.DB, u.BeginResize(ctx), primary.Host
	if u.marks, err = u.Server().FileMarks(ctx); err != nil {
		return err
	}
	return u.seed(ctx)
}

// seed also makes what the old account is to read later, since a table that is not there needs no rights.
func (u *upgradeRun) seed(ctx context.Context) error {
	if err := u.Server().Try(ctx, engine.Client{Account: u.DB.Application}, engine.Write); err != nil {
		return err
	}
	return u.Server().WriteSample(ctx)
}

func (u *upgradeRun) lacks(operations ...string) error {
	if i := slices.IndexFunc(operations, func(name string) bool { return !u.Supports(name) }); i >= 0 {
		return fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, operations[i])
	}
	return nil
}

// upgrade is all that happens under traffic. With an error, the candidate never ran alone.
func (u *upgradeRun) upgrade(ctx context.Context) error {
	if err := u.Settle(ctx); err != nil {
		return ofPrevious("serve clients", err)
	}
	starts, err := steps.ReadStarts(ctx, u.DB)
	if err != nil {
		return err
	}
	restarts, err := watchRestarts(ctx, u.T, u.DB)
	if err != nil {
		return err
	}
	defer func() { _ = restarts.stop() }()

	u.Step("apply the candidate's manifests")
	takenOver := u.Judge(ctx, checkTakenOver, func() (string, error) { return u.takeOver(ctx) })
	// Only its answer to a change shows that the candidate has got to the old database, so all else is judged after that.
	if takenOver {
		u.Step("scale the old database")
		u.Judge(ctx, checkScales, func() (string, error) { return u.scale(ctx) })
	}
	u.Judge(ctx, checkOneAtATime, func() (string, error) {
		observed, err := restarts.judge(u.old.Members, u.DB.Members)
		switch {
		case err != nil:
			return "", err
		case !takenOver:
			return "", errNotTakenOver
		}
		return observed, starts.NoneHidden(ctx, u.DB)
	})
	if !u.replaced {
		return errNotTakenOver
	}

	u.Step("restore the old backup, and use the old data, account and binding")
	restored := steps.InBackground(func() (string, error) { return u.restore(ctx) })
	u.Judge(ctx, checkDataKept, func() (string, error) { return "every member holds " + seeded, holdsSeed(ctx, u.DB, u.DB.Application) })
	u.Judge(ctx, checkCredentialsKept, func() (string, error) { return u.tryOldAccount(ctx) })
	u.Judge(ctx, checkBindingWorks, func() (string, error) { return u.binding.use(ctx, u.T) })
	u.Judge(ctx, checkBackupRestores, restored)

	u.Step("see that the old members kept their files")
	u.Judge(ctx, checkFilesKept, func() (string, error) { return u.keptFiles(ctx) })
	return nil
}

func (u *upgradeRun) takeOver(ctx context.Context) (observed string, err error) {
	if err := u.UpgradeOperator(ctx); err != nil {
		return "", err
	}
	u.replaced = true

	// A ready pod may still be waiting for the lease, and the old database's status is still the previous release's word.
	u.Step("have the candidate make a new database")
	u.freshArgs = sdk.Args{Name: "fresh", Members: 1, DeleteVolumes: true, Store: u.Args.Store}
	if u.fresh, err = u.Provide(ctx, sdk.OpCreate, u.freshArgs); err != nil {
		return "", err
	}

	u.Step("wait for the old database")
	next := sdk.OpCreate
	if u.Supports(sdk.OpAfterUpgrade) {
		next = sdk.OpAfterUpgrade
	}
	if err := u.Do(ctx, next, u.Args); err != nil {
		return "", blameResource(err)
	}
	return fmt.Sprintf("only pods of %s were left, which made a new database; the old one was healthy and served clients after the operation %s",
		u.Image("operator"), next), u.Settle(ctx)
}

func (u *upgradeRun) scale(ctx context.Context) (string, error) {
	if err := u.lacks(sdk.OpScale); err != nil {
		return "", err
	}
	scaling, err := u.StartScaling(ctx, grown)
	if err != nil {
		return "", blameResource(err)
	}
	if err := scaling.Wait(ctx); err != nil {
		return "", err
	}
	return u.Verify(ctx)
}
