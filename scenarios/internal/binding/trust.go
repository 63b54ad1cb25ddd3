package binding

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

// refreshTrust judges the first application. The other is brought along as a later check's control.
func refreshTrust(ctx context.Context, t *sdk.T, db *sdk.Database, args sdk.Args, a, other *app.Pod) (string, error) {
	withoutOldCA := application.Request{Collection: ordersCollection, ID: mongodb.RoundTripID, Distrust: db.CA}
	if _, err := a.Ask(ctx, application.Read, withoutOldCA); !app.HasCause(application.Untrusted)(err) {
		return "", errors.Join(errors.New("the control failed: before the rotation, a read without the CA must end at the certificate"), err)
	}
	if err := t.Do(ctx, sdk.OpRotateCA, args); err != nil {
		return "", err
	}
	// Not by Provide, which would try to log in: the probe pod is shut out by now.
	var rotated *sdk.Database
	if err := sdk.Await(ctx, "the database's Secrets", sdk.Patience, func(ctx context.Context) (err error) {
		rotated, err = t.Database(ctx, args)
		return err
	}); err != nil {
		return "", sdk.Inconclusive(err)
	}
	added, err := steps.NewAuthorities(db.CA, rotated.CA, t.Declares(declaration.CASubjectKept))
	if err != nil {
		return "", err
	}
	otherDone := steps.InBackground(func() (struct{}, error) { return struct{}{}, awaitTrust(ctx, other, t, added) })
	err = awaitTrust(ctx, a, t, added)
	if _, otherErr := otherDone(); err != nil || otherErr != nil {
		return "", errors.Join(err, otherErr)
	}
	err = steps.Settle(ctx, "a read with only the new CA", steps.Settling, func(ctx context.Context) error {
		found, err := a.Ask(ctx, application.Discover, withoutOldCA)
		if err != nil {
			return judgeOldData(nil, err)
		}
		read, err := a.Ask(ctx, application.Read, withoutOldCA)
		return errors.Join(judgeDiscovery(db.Hosts(), found.Members), judgeOldData(read.Document, err))
	})
	return fmt.Sprintf("the mounted binding gained %q; trusting only that, the driver verified %d members and read the document from before",
		added[0].Subject, len(db.Members)), err
}

func awaitTrust(ctx context.Context, a *app.Pod, t *sdk.T, authorities []*x509.Certificate) error {
	return steps.Settle(ctx, "the new CA to reach the application "+a.Name, app.VolumeRefresh, func(ctx context.Context) error {
		if err := a.RefreshVolumes(ctx, t); err != nil {
			return err
		}
		mounted, err := a.Ask(ctx, application.Trust, application.Request{})
		if err != nil {
			return err
		}
		return judgeTrust(mounted.Trust, authorities)
	})
}

func judgeTrust(mounted []byte, authorities []*x509.Certificate) error {
	have, err := steps.ParseCertificates(mounted)
	if err != nil {
		return sdk.Violation("the mounted certificates are unreadable: %w", err)
	}
	for _, ca := range authorities {
		if !slices.ContainsFunc(have, ca.Equal) {
			return sdk.Violation("the %d mounted certificates lack %q", len(have), ca.Subject)
		}
	}
	return nil
}

func judgeOldData(got []byte, answer error) error {
	switch {
	case errors.Is(answer, mongo.ErrNoDocuments):
		return sdk.Violation("the document from before is gone")
	case app.HasCause(application.Untrusted)(answer), mongoclient.HasCode(mongoclient.CodeAuthenticationFailed)(answer), mongoclient.HasCode(mongoclient.CodeUnauthorized)(answer):
		return sdk.Violation("the application no longer gets in: %w", answer)
	case answer != nil:
		return answer
	}
	want, err := mongodb.EveryType(mongodb.RoundTripID)
	if err != nil {
		return err
	}
	return mongodb.SameBytes(want, got)
}
