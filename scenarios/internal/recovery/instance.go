package recovery

import (
	"context"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// instance is a database, with a client that has its administrator's account.
type instance struct {
	*sdk.Database
	args sdk.Args
	data engine.Dataset
}

func (s *instance) with(params map[string]string) sdk.Args {
	args := s.args
	args.Params = params
	return args
}

func (s *instance) backupArgs(name string) sdk.Args { return s.with(map[string]string{"backup": name}) }

// restoreArgs ask for the scenario's first backup to be loaded into s.
func (r *recoveryRun) restoreArgs(s *instance, name string) sdk.Args {
	return s.with(map[string]string{"restore": name, "backup": recoveryBackup, "source": r.source.args.Name})
}

// connect opens data, for as long as ctx lasts.
func (s *instance) connect(ctx context.Context) (err error) {
	s.data, err = engines.Of(s.Database).OpenDataset(ctx, "")
	return err
}

func (r *recoveryRun) restore(ctx context.Context, s *instance, name string) error {
	if err := r.Do(ctx, sdk.OpRestore, r.restoreArgs(s, name)); err != nil {
		return err
	}
	return r.reach(ctx, s, r.source)
}

// reach makes s usable after a backup of source has been restored into it.
func (r *recoveryRun) reach(ctx context.Context, s, source *instance) error {
	if !steps.RestoreRebuilds(r.T) {
		return r.adoptAccounts(ctx, s, source)
	}
	db, err := steps.AwaitRestored(ctx, r.T, s.args)
	if err != nil {
		return err
	}
	s.Database = db
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := r.adoptAccounts(ctx, s, source); err != nil {
		return err
	}
	if answer := s.try(ctx, s.Admin).answer; loginRefused(answer) && !r.Declares(declaration.RestoreBringsAccounts) {
		return sdk.Violation("the restored database refuses its own admin: %w%s", answer, steps.UnlessDeclared(declaration.RestoreBringsAccounts))
	}
	server := engines.Of(db)
	_, err = server.AwaitHealthy(ctx, server.FailoverPatience())
	return err
}
