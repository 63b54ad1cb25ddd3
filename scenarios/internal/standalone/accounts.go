package standalone

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func testAppScoped(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, checkAppScoped, func() (string, error) {
		e, refused := engines.Of(db), make([]string, len(db.Members))
		written := steps.JudgeOwn("write", e.Try(ctx, engine.Client{Account: db.Application}, engine.Write))
		asked := db.EachMember(func(i int, m sdk.Member) (err error) {
			refused[i], err = e.Confined(ctx, m)
			return errors.Join(steps.JudgeOwn("read", e.Try(ctx, engine.Client{Host: m.Host, Account: db.Application}, engine.Read)), err)
		})
		return fmt.Sprintf("it wrote and read %q, and each of %d members %s", db.Name, len(db.Members), refused[0]), errors.Join(written, asked)
	})
}
