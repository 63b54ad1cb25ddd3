package database

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/replset"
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
	return string(p.secrets[role].Data[key])
}

// ensureKeyfile makes a keyfile only while no member runs. One that started with
// a new key could not join those that have the old.
func (p *pass) ensureKeyfile(ctx context.Context) error {
	data, err := p.loadSecret(ctx, objects.KeyfileSecret)
	if err != nil || len(data[replset.KeyfileKey]) > 0 {
		return err
	}
	running, err := p.guard.Fetch(ctx, p.db, p.db.Name, &appsv1.StatefulSet{})
	if err != nil {
		return err
	}
	if running {
		return outcome.Stall("KeyfileLost", "Secret %s has lost its keyfile; restore it, or delete StatefulSet %s to restart all members with a new one",
			objects.SecretName(p.db, objects.KeyfileSecret), p.db.Name)
	}
	key := make([]byte, 96)
	_, _ = rand.Read(key) // documented never to fail
	return p.storeSecret(ctx, objects.KeyfileSecret, map[string][]byte{replset.KeyfileKey: base64.StdEncoding.AppendEncode(nil, key)})
}
