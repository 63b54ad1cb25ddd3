// Package cluster is the built-in scenario cluster.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/standalone"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func checkReplicasRefuseWrites(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, checkWriteRefused, func() (string, error) {
		e := engines.Of(db)
		primary, err := e.AwaitHealthy(ctx, sdk.Patience)
		if err != nil {
			return "", err
		}
		results := make([]error, len(db.Members))
		if err := steps.OnEachMember(db, func(i int, s engine.Session) error {
			results[i] = s.Insert(ctx, "direct", engine.Record{ID: int64(i)})
			return nil
		}); err != nil {
			return "", err
		}
		return fmt.Sprintf("%d secondaries answered %s; %s took the write", len(db.Members)-1, e.Answer(engine.NotPrimary), primary.Pod),
			judgeDirectWrites(db.Members, primary, results)
	})
}

// judgeDirectWrites asks for the control first: if the primary refused, an election took place, and
// another member was right to accept.
func judgeDirectWrites(members []sdk.Member, primary sdk.Member, results []error) error {
	if err := results[slices.Index(members, primary)]; err != nil {
		return fmt.Errorf("the control, a write to %s, failed: %w", primary.Pod, err)
	}
	var errs []error
	for i, m := range members {
		if m != primary {
			errs = append(errs, sdk.JudgeRefusal("a write to the secondary "+m.Pod, results[i], engine.Refused(engine.NotPrimary)))
		}
	}
	return errors.Join(errs...)
}

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "cluster",
		Summary:   "A database with three members: the checks of standalone on each member, and secondaries must refuse writes",
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       func(ctx context.Context, t *sdk.T) error { return standalone.Run(ctx, t, 3, checkReplicasRefuseWrites) },
	}.With(append(standalone.Checks(), checkWriteRefused)...)
}
