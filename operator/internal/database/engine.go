package database

import (
	"context"

	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/plan"
)

// raiseCompatibility finishes an upgrade of the engine. It comes after advance, so every member is
// healthy and has the latest template.
func (p *pass) raiseCompatibility(ctx context.Context) (err error) {
	status, primary := &p.db.Status, p.members[p.primary()].conn
	engine := plan.Engine{Settled: status.EngineVersion, Limit: p.db.Spec.FeatureCompatibilityVersion}
	// Each is asked, since one tag may be different images on different nodes.
	for _, m := range p.members[:p.db.Spec.Members] {
		series, err := m.conn.Series(ctx)
		if err != nil {
			return err
		}
		engine.Running = append(engine.Running, series)
	}
	if engine.Compatibility, err = primary.Compatibility(ctx); err != nil {
		return err
	}
	raiseTo, settled := engine.Next()
	status.EngineVersion, status.FeatureCompatibilityVersion = settled, engine.Compatibility
	if raiseTo == "" {
		return nil
	}
	// There is no way back, so the image must not have been taken back meanwhile.
	if err := p.confirmObserved(ctx); err != nil {
		return err
	}
	if err := primary.SetCompatibility(ctx, raiseTo); err != nil {
		return err
	}
	did := "raised the feature compatibility version to " + raiseTo
	p.announce(ctx, "RaiseCompatibility", did)
	return outcome.Acted("RaiseCompatibility", did)
}
