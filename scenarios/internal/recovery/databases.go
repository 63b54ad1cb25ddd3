package recovery

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func (r *recoveryRun) furtherDatabases() []string {
	if !r.Makes(checkAllDatabases) || r.Declares(declaration.BackupOneDatabase) {
		return nil
	}
	return r.source.data.FurtherDatabases()
}

func (r *recoveryRun) fillFurtherDatabases(ctx context.Context) (err error) {
	for _, name := range r.furtherDatabases() {
		err = errors.Join(err, r.source.data.FillDatabase(ctx, name))
	}
	return err
}

func (r *recoveryRun) compareDatabases(ctx context.Context) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	names := append([]string{r.source.Name}, r.furtherDatabases()...)
	// The primary has all that the restore loaded, so what it lacks is lost.
	if err := holdsDatabases(ctx, r.target.data, names); err != nil {
		return "", err
	}
	return fmt.Sprintf("each of the %d members holds the data of %v", len(r.target.Members), names),
		r.target.EachMember(func(_ int, m sdk.Member) error {
			data, err := engines.Of(r.target.Database).OpenDataset(ctx, m.Host)
			if err != nil {
				return err
			}
			return steps.Settle(ctx, "the restored data to reach the member", sdk.Patience, func(ctx context.Context) error { return holdsDatabases(ctx, data, names) })
		})
}

func holdsDatabases(ctx context.Context, data engine.Databases, names []string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, judgeDatabase(name, name != names[0], data.HoldsDatabase(ctx, name)))
	}
	return errors.Join(errs...)
}

func judgeDatabase(name string, further bool, found error) error {
	switch {
	case errors.Is(found, engine.ErrAbsent) && further:
		return sdk.Violation("the database %s was not restored%s", name, steps.UnlessDeclared(declaration.BackupOneDatabase))
	case errors.Is(found, engine.ErrAbsent):
		return sdk.Violation("the database %s was not restored", name)
	}
	return found
}
