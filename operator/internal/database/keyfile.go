package database

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/replset"
)

// ensureKeyfile gives the members a copy of the keyfile, and changes that copy only while none of them
// runs. One that started with a new key could not join those that have the old.
func (p *pass) ensureKeyfile(ctx context.Context) error {
	for _, role := range []objects.SecretRole{objects.KeyfileSecret, objects.MemberKeyfileSecret} {
		if _, err := p.loadSecret(ctx, role); err != nil {
			return err
		}
	}
	wanted, inUse := p.secretValue(objects.KeyfileSecret, replset.KeyfileKey), p.secretValue(objects.MemberKeyfileSecret, replset.KeyfileKey)
	if wanted != "" && wanted == inUse {
		return nil
	}
	running, err := p.membersRun(ctx)
	switch {
	case err != nil:
	case running && inUse != "":
		p.nonBlockingStall = p.keyfileStall(wanted, "copy it back from Secret "+objects.SecretName(p.db, objects.MemberKeyfileSecret))
		return nil
	case running:
		err = p.confirmKeyfile(ctx, wanted)
	case wanted == "":
		key := make([]byte, 96)
		_, _ = rand.Read(key) // documented never to fail
		err = p.storeSecret(ctx, objects.KeyfileSecret, map[string][]byte{replset.KeyfileKey: base64.StdEncoding.AppendEncode(nil, key)})
	}
	if err != nil {
		return err
	}
	source := p.secrets[objects.KeyfileSecret]
	if err := p.guard.Unchanged(ctx, source); err != nil {
		return err
	}
	return p.storeSecret(ctx, objects.MemberKeyfileSecret, map[string][]byte{replset.KeyfileKey: source.Data[replset.KeyfileKey]})
}

// membersRun counts the pods that were orphaned, and not those that are about to go with their StatefulSet.
func (p *pass) membersRun(ctx context.Context) (bool, error) {
	if found, err := p.guard.Fetch(ctx, p.db, p.db.Name, &appsv1.StatefulSet{}); found || err != nil {
		return found, err
	}
	var pods corev1.PodList
	err := p.live.List(ctx, &pods, p.own()...)
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp.IsZero() && metav1.GetControllerOf(&pod) == nil
	}), err
}

// confirmKeyfile asks the members whether they have this key. It is for when there is no copy to
// compare with, as in a database that an earlier release made.
func (p *pass) confirmKeyfile(ctx context.Context, key string) error {
	stall := p.keyfileStall(key, "restore it")
	if key == "" {
		return stall
	}
	if err := p.observe(ctx); err != nil {
		return err
	}
	for _, m := range p.members {
		if !m.answers() {
			continue
		}
		if err := m.conn.TryKeyfile(ctx, key); errors.Is(err, replset.ErrKeyfileRefused) {
			return stall
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) keyfileStall(wanted, remedy string) error {
	name := objects.SecretName(p.db, objects.KeyfileSecret)
	if wanted == "" {
		return outcome.Stall("KeyfileLost", "Secret %s has lost its keyfile; %s, or delete StatefulSet %s to restart all members with a new one", name, remedy, p.db.Name)
	}
	return outcome.Stall("KeyfileChanged", "Secret %s no longer has the keyfile that the members use; %s, or delete StatefulSet %s to restart all members with the new one",
		name, remedy, p.db.Name)
}
