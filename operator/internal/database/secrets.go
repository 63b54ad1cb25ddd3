package database

import (
	"bytes"
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/operator/internal/objects"
)

// loadSecret returns the data of one of the database's Secrets, or nil if there is none.
func (p *pass) loadSecret(ctx context.Context, role objects.SecretRole) (map[string][]byte, error) {
	secret := &corev1.Secret{}
	found, err := p.guard.Fetch(ctx, p.db, objects.SecretName(p.db, role), secret)
	if !found {
		return nil, err
	}
	p.secrets[role] = secret
	return secret.Data, nil
}

// storeSecret makes a Secret that loadSecret has looked for hold data.
func (p *pass) storeSecret(ctx context.Context, role objects.SecretRole, data map[string][]byte) error {
	secret := p.secrets[role]
	switch {
	case secret == nil:
		p.secrets[role] = &corev1.Secret{ObjectMeta: objects.Meta(p.db, objects.SecretName(p.db, role)), Data: data}
		return p.client.Create(ctx, p.secrets[role])
	case maps.EqualFunc(secret.Data, data, bytes.Equal):
		return nil
	}
	secret.Data = data
	return p.guard.Update(ctx, p.db, secret)
}

func (p *pass) secretValue(role objects.SecretRole, key string) string {
	if p.secrets[role] == nil {
		return ""
	}
	return string(p.secrets[role].Data[key])
}
