package staleapiserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	staleCollection = "stale"
	staleDocuments  = 100
)

func (c *staleCase) documents() []engine.Record {
	documents := make([]engine.Record, staleDocuments)
	for i := range documents {
		documents[i] = engine.Record{ID: int64(i), Text: c.token}
	}
	return documents
}

func (c *staleCase) withData(ctx context.Context, use func(engine.Session) error) error {
	db, err := c.t.Database(ctx, c.args)
	if err != nil {
		return err
	}
	return steps.AsApplication(db, use)
}

func (c *staleCase) writeData(ctx context.Context) error {
	if _, err := sdk.AwaitDatabase(ctx, c.t, c.args); err != nil {
		return err
	}
	// An operator may report that it is done just before its Service leads to the primary.
	return sdk.Inconclusive(sdk.Await(ctx, "the data to be written", 2*sdk.Patience, func(ctx context.Context) error {
		return c.withData(ctx, func(s engine.Session) error { return s.Insert(ctx, staleCollection, c.documents()...) })
	}))
}

func (c *staleCase) healthy(ctx context.Context) error {
	db, err := c.t.Database(ctx, c.args)
	if err == nil {
		_, err = engines.Of(db).AwaitHealthy(ctx, sdk.Patience)
	}
	return err
}

func (c *staleCase) dataIntact(ctx context.Context) (string, error) {
	if c.noData != nil {
		return "", c.noData
	}
	// A member can still read a claim that is being deleted, but only until its pod ends.
	if err := claimsKept(c.view.Observed()); err != nil {
		return "", err
	}
	return fmt.Sprintf("all %d documents were read back", staleDocuments), sdk.Await(ctx, "the data to be readable", sdk.Patience, func(ctx context.Context) error {
		return c.withData(ctx, func(s engine.Session) error {
			found, err := s.Records(ctx, staleCollection)
			if err != nil {
				return err
			}
			return allDocuments(c.documents(), found)
		})
	})
}

func claimsKept(seen sdk.StaleObservations) error {
	if len(seen.DeletedClaims) > 0 {
		return sdk.Violation("the data was on %s, which was deleted", seen.DeletedClaims[0])
	}
	return nil
}

func allDocuments(written, found []engine.Record) error {
	lost := slices.DeleteFunc(slices.Clone(written), func(d engine.Record) bool { return slices.Contains(found, d) })
	if len(lost) > 0 {
		return sdk.Violation("%d of the %d documents are lost or changed", len(lost), len(written))
	}
	return nil
}
