package database

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
)

// generationKey records, in the same write as a certificate, the request that it answers.
const generationKey = "generation"

// ensureTLS writes the CA, then the clients' bundle, then the members' certificate.
// Each follows from the one before, so a crash between them is made good next time.
func (p *pass) ensureTLS(ctx context.Context) error {
	have, err := p.loadSecret(ctx, objects.MemberTLSSecret)
	if err != nil {
		return err
	}
	source := p.managedMaterial
	if p.db.Spec.TLS.SecretName != "" {
		source = p.suppliedMaterial
	}
	if p.material, err = source(ctx, have); err != nil {
		return err
	}
	if p.leaf, err = p.material.Leaf(); err != nil {
		return err
	}
	if _, err := p.loadSecret(ctx, objects.BundleSecret); err != nil {
		return err
	}
	if err := p.storeSecret(ctx, objects.BundleSecret, map[string][]byte{pki.CAKey: p.material.CA}); err != nil {
		return err
	}
	data := p.material.Data()
	data[generationKey] = strconv.AppendInt(nil, p.db.Spec.TLS.LeafGeneration, 10)
	if err := p.storeSecret(ctx, objects.MemberTLSSecret, data); err != nil {
		return err
	}
	if p.newMaterial = !p.material.Equal(pki.MaterialFrom(have)); p.newMaterial {
		p.announce(ctx, "CertificateStored", "stored member certificate "+pki.Fingerprint(p.leaf)[:16])
	}
	return nil
}

// suppliedMaterial checks the user's Secret before members see it. While it is
// unusable they keep the last good copy.
func (p *pass) suppliedMaterial(ctx context.Context, have map[string][]byte) (pki.Material, error) {
	// The cache holds no data of Secrets that the operator did not make.
	secret := &corev1.Secret{}
	err := p.live.Get(ctx, client.ObjectKey{Namespace: p.db.Namespace, Name: p.db.Spec.TLS.SecretName}, secret)
	if err != nil && !apierrors.IsNotFound(err) {
		return pki.Material{}, err
	}
	material := pki.MaterialFrom(secret.Data)
	if err == nil {
		err = material.Verify(p.hosts(int(max(p.db.Spec.Members, p.db.Status.Members))), time.Now())
	}
	if err == nil {
		return material, nil
	}
	p.nonBlockingStall = outcome.Stall("TLSSecretUnusable", "Secret %s: %v", p.db.Spec.TLS.SecretName, err)
	if have == nil {
		return pki.Material{}, p.nonBlockingStall
	}
	return pki.MaterialFrom(have), nil
}

func (p *pass) managedMaterial(ctx context.Context, have map[string][]byte) (pki.Material, error) {
	material, now := pki.MaterialFrom(have), time.Now()
	ca, err := p.ensureAuthority(ctx, material, now)
	if err != nil {
		return material, err
	}
	p.overlapUntil = ca.OverlapUntil()
	// Naming every possible member means that scaling needs no new certificate.
	hosts := append(p.hosts(v1alpha1.MaxMembers), objects.ServiceHost(p.db, p.ClusterDomain))
	if !needsIssue(have, p.db.Spec.TLS, ca.Bundle(), hosts, now) {
		return material, nil
	}
	// An old copy of the CA would undo a rotation.
	if err := p.guard.Unchanged(ctx, p.secrets[objects.AuthoritySecret]); err != nil {
		return material, err
	}
	return ca.Issue(p.db.Name, hosts, now, p.db.Spec.TLS.Duration.Duration)
}

// needsIssue decides whether the members' Secret, with data have, needs a new certificate.
func needsIssue(have map[string][]byte, spec v1alpha1.TLSSpec, bundle []byte, hosts []string, now time.Time) bool {
	renewBefore := spec.Duration.Duration / 3
	if spec.RenewBefore != nil {
		renewBefore = spec.RenewBefore.Duration
	}
	material := pki.MaterialFrom(have)
	return string(have[generationKey]) != strconv.FormatInt(spec.LeafGeneration, 10) ||
		!bytes.Equal(material.CA, bundle) ||
		material.Verify(hosts, now.Add(renewBefore)) != nil
}

func (p *pass) ensureAuthority(ctx context.Context, current pki.Material, now time.Time) (*pki.Authority, error) {
	data, err := p.loadSecret(ctx, objects.AuthoritySecret)
	if err != nil {
		return nil, err
	}
	spec := p.db.Spec.TLS
	if data == nil {
		ca, err := pki.NewAuthority(p.db.Name, spec.CAGeneration, now)
		if err != nil {
			return nil, err
		}
		return ca, p.storeAuthority(ctx, ca, "CACreated", "made a CA")
	}
	ca, err := pki.ParseAuthority(data)
	switch {
	case err != nil:
		return nil, outcome.Stall("CAUnusable", "Secret %s: %v; restore it, or delete it to start a new CA with no overlap",
			objects.SecretName(p.db, objects.AuthoritySecret), err)
	case ca.Generation < spec.CAGeneration || ca.Due(now):
		if ca, err = ca.Rotate(p.db.Name, spec.CAGeneration, now, spec.CAOverlap.Duration); err != nil {
			return nil, err
		}
		return ca, p.storeAuthority(ctx, ca, "CARotated", fmt.Sprintf("rotated the CA; the old one is trusted until %s", ca.OverlapUntil().UTC().Format(time.RFC3339)))
	// Members would stop trusting one that still serves a certificate of the old CA.
	case bytes.Equal(current.CA, ca.Bundle()) && p.servedByAll(current) && ca.EndOverlaps(now):
		return ca, p.storeAuthority(ctx, ca, "CAOverlapEnded", "stopped trusting an old CA")
	}
	return ca, nil
}

func (p *pass) servedByAll(material pki.Material) bool {
	leaf, err := material.Leaf()
	return err == nil && p.db.Status.TLS != nil && p.db.Status.TLS.Fingerprint == pki.Fingerprint(leaf)
}

func (p *pass) storeAuthority(ctx context.Context, ca *pki.Authority, reason, message string) error {
	data, err := ca.Data()
	if err != nil {
		return err
	}
	if err := p.storeSecret(ctx, objects.AuthoritySecret, data); err != nil {
		return err
	}
	p.announce(ctx, reason, message)
	return nil
}
