package scenarios

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/subject/declaration"
)

// volumeRefresh is how long a kubelet that ignores the hint may take to update a mounted Secret.
const volumeRefresh = 150 * time.Second

// refreshTrust judges the first application. The other is brought along as a later check's control.
func refreshTrust(ctx context.Context, t *T, db *Database, args Args, a, other *app) (string, error) {
	withoutOldCA := application.Request{Collection: ordersCollection, ID: roundTripID, Distrust: db.CA}
	if _, err := a.ask(ctx, application.Read, withoutOldCA); !hasCause(application.Untrusted)(err) {
		return "", errors.Join(errors.New("the control failed: before the rotation, a read without the CA must end at the certificate"), err)
	}
	rotated, err := t.Provide(ctx, OpRotateCA, args)
	if err != nil {
		return "", err
	}
	added, err := newAuthorities(db.CA, rotated.CA, t.Declares(declaration.CASubjectKept))
	if err != nil {
		return "", err
	}
	otherDone := inBackground(func() (struct{}, error) { return struct{}{}, other.awaitTrust(ctx, t, added) })
	err = a.awaitTrust(ctx, t, added)
	if _, otherErr := otherDone(); err != nil || otherErr != nil {
		return "", errors.Join(err, otherErr)
	}
	err = settle(ctx, "a read with only the new CA", settling, func(ctx context.Context) error {
		found, err := a.ask(ctx, application.Discover, withoutOldCA)
		if err != nil {
			return judgeOldData(nil, err)
		}
		read, err := a.ask(ctx, application.Read, withoutOldCA)
		return errors.Join(judgeDiscovery(db.Hosts(), found.Members), judgeOldData(read.Document, err))
	})
	return fmt.Sprintf("the mounted binding gained %q; trusting only that, the driver verified %d members and read the document from before",
		added[0].Subject, len(db.Members)), err
}

func (a *app) awaitTrust(ctx context.Context, t *T, authorities []*x509.Certificate) error {
	return settle(ctx, "the new CA to reach the application "+a.name, volumeRefresh, func(ctx context.Context) error {
		if err := a.refreshVolumes(ctx, t); err != nil {
			return err
		}
		mounted, err := a.ask(ctx, application.Trust, application.Request{})
		if err != nil {
			return err
		}
		return judgeTrust(mounted.Trust, authorities)
	})
}

// refreshVolumes changes the pod, which makes its kubelet refresh its volumes at once.
func (a *app) refreshVolumes(ctx context.Context, t *T) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace(), Name: a.pod()}}
	hint := fmt.Appendf(nil, `{"metadata":{"annotations":{"assay.internal/refresh":"%d"}}}`, time.Now().Unix())
	return t.Client().Patch(ctx, pod, client.RawPatch(types.MergePatchType, hint))
}

func judgeTrust(mounted []byte, authorities []*x509.Certificate) error {
	have, err := parseCertificates(mounted)
	if err != nil {
		return Violation("the mounted certificates are unreadable: %w", err)
	}
	for _, ca := range authorities {
		if !slices.ContainsFunc(have, ca.Equal) {
			return Violation("the %d mounted certificates lack %q", len(have), ca.Subject)
		}
	}
	return nil
}

func judgeOldData(got []byte, answer error) error {
	switch {
	case errors.Is(answer, mongo.ErrNoDocuments):
		return Violation("the document from before is gone")
	case hasCause(application.Untrusted)(answer), hasCode(codeAuthenticationFailed)(answer), hasCode(codeUnauthorized)(answer):
		return Violation("the application no longer gets in: %w", answer)
	case answer != nil:
		return answer
	}
	want, err := everyType(roundTripID)
	if err != nil {
		return err
	}
	return sameBytes(want, got)
}
