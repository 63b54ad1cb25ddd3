package binding

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/connect"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
)

const (
	reasonNoDatabase = "DatabaseNotFound"
	reasonFenced     = "Fenced"
)

// grant is safe to interrupt after any write: the password is stored before it is used.
func (p *pass) grant(ctx context.Context, b *v1alpha1.MongoDBBinding) error {
	if p.db == nil {
		return outcome.Wait(reasonNoDatabase, "waiting for a MongoDB named %s", b.Spec.Database)
	}
	// The fence comes first, so that nothing wrong with the binding can keep it from closing.
	fence := objects.FenceHolder(p.db)
	if _, exists := p.existing[objects.BindingAccount(b)]; fence != "" && (exists || b.Status.FencedBy != fence) {
		if err := p.dropAccount(ctx, b, objects.BindingAccount(b)); err != nil {
			return err
		}
	}
	b.Status.FencedBy = fence
	if _, err := metav1.LabelSelectorAsSelector(&b.Spec.Selector); err != nil {
		return outcome.Stall("SelectorInvalid", "spec.selector: %v; delete this binding and make another", err)
	}
	secret, err := p.ensureSecret(ctx, b)
	if err != nil {
		return err
	}
	b.Status.Binding = &corev1.LocalObjectReference{Name: secret.Name}
	if err := p.guard.EnsurePolicy(ctx, b, objects.BindingPolicy(b, p.db)); err != nil {
		return err
	}
	if fence != "" {
		return outcome.Wait(reasonFenced, "database %s is shut to applications until restore %s is inspected", p.db.Name, p.db.Status.Fence.Restore)
	}
	return p.ensureAccount(ctx, b, secret)
}

// ensureSecret keeps any password that it finds, so users may set their own.
func (p *pass) ensureSecret(ctx context.Context, b *v1alpha1.MongoDBBinding) (*corev1.Secret, error) {
	bundle, err := connect.Secret(ctx, p.guard, p.db, objects.BundleSecret)
	if err != nil {
		return nil, err
	}
	have := &corev1.Secret{}
	found, err := p.guard.Fetch(ctx, b, objects.BindingName(b), have)
	if err != nil {
		return nil, err
	}
	password := string(have.Data[replset.PasswordKey])
	if !found || password == "" {
		password = rand.Text()
	}
	want := objects.BindingSecret(b, p.db, p.clusterDomain, password, bundle[pki.CAKey])
	switch {
	case !found:
		return want, p.guard.Client.Create(ctx, want)
	case maps.EqualFunc(have.Data, want.Data, bytes.Equal):
		return have, nil
	}
	have.Data = want.Data
	return have, p.guard.Update(ctx, b, have)
}

func (p *pass) ensureAccount(ctx context.Context, b *v1alpha1.MongoDBBinding, secret *corev1.Secret) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	username, version := objects.BindingAccount(b), fmt.Sprintf("%s/%s", secret.UID, secret.ResourceVersion)
	have, exists := p.existing[username]
	if have == version {
		return nil
	}
	// An old copy of the Secret would bring an old password back.
	if err := p.guard.Unchanged(ctx, secret); err != nil {
		return err
	}
	account := replset.Account{
		Username: username, Password: string(secret.Data[replset.PasswordKey]),
		Roles: []replset.Role{{Role: b.Spec.Role, Database: p.db.Spec.Database}},
	}
	if err := p.conn.Put(ctx, account, version, exists); err != nil {
		return err
	}
	if !exists {
		p.announce(ctx, b, "Granted", "made the account "+username)
	}
	return nil
}
