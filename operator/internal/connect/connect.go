// Package connect reaches a database's members for controllers other than its own.
package connect

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
)

// Set is a short-lived connection to a replica set, as the operator's account.
type Set struct {
	Primary *replset.Member
	// Members are those that answered as the primary or a secondary.
	Members []*replset.Member

	pool replset.Pool
}

// To connects to db. It returns outcome.Wait while there is no primary.
func To(ctx context.Context, g guard.Guard, db *v1alpha1.MongoDB, clusterDomain string) (*Set, error) {
	endpoints, err := endpointsOf(ctx, g, db, clusterDomain)
	if err != nil {
		return nil, err
	}
	s := &Set{}
	members := s.pool.Members(client.ObjectKey{}, endpoints)
	probes := make([]replset.Probe, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		wg.Go(func() { probes[i] = m.Probe(ctx, "") })
	}
	wg.Wait()
	var election []byte
	for i, probe := range probes {
		if probe.Err != nil || !probe.Primary && !probe.Secondary {
			continue
		}
		s.Members = append(s.Members, members[i])
		// A deposed primary may not know it yet.
		if probe.Primary && bytes.Compare(probe.ElectionID[:], election) > 0 {
			s.Primary, election = members[i], probe.ElectionID[:]
		}
	}
	if s.Primary == nil {
		s.Close()
		return nil, outcome.Wait("NoPrimary", "waiting for database %s to have a primary", db.Name)
	}
	return s, nil
}

// Close hangs up.
func (s *Set) Close() { s.pool.Forget(client.ObjectKey{}) }

// Secret returns the data of one of db's Secrets, or outcome.Wait while it is missing.
func Secret(ctx context.Context, g guard.Guard, db *v1alpha1.MongoDB, role objects.SecretRole) (map[string][]byte, error) {
	secret, name := &corev1.Secret{}, objects.SecretName(db, role)
	found, err := g.Fetch(ctx, db, name, secret)
	if err == nil && !found {
		err = outcome.Wait("DatabaseNotReady", "waiting for Secret %s", name)
	}
	return secret.Data, err
}

func endpointsOf(ctx context.Context, g guard.Guard, db *v1alpha1.MongoDB, clusterDomain string) ([]replset.Endpoint, error) {
	bundle, bundleErr := Secret(ctx, g, db, objects.BundleSecret)
	account, accountErr := Secret(ctx, g, db, objects.OperatorSecret)
	keyfile, keyfileErr := Secret(ctx, g, db, objects.MemberKeyfileSecret)
	if err := errors.Join(bundleErr, accountErr, keyfileErr); err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := g.Client.List(ctx, &pods, client.InNamespace(db.Namespace), client.MatchingLabels(objects.MemberLabels(db))); err != nil {
		return nil, err
	}
	var endpoints []replset.Endpoint
	for ordinal, host := range objects.Hosts(db, clusterDomain, v1alpha1.MaxMembers) {
		i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == objects.PodName(db, ordinal) })
		if i < 0 || pods.Items[i].Status.PodIP == "" {
			continue
		}
		endpoints = append(endpoints, replset.Endpoint{
			Host: host, IP: pods.Items[i].Status.PodIP, CA: string(bundle[pki.CAKey]), Keyfile: string(keyfile[replset.KeyfileKey]),
			Username: string(account[replset.UsernameKey]), Password: string(account[replset.PasswordKey]),
		})
	}
	return endpoints, nil
}

// Revoke drops an account, if it exists, and ends what it has running on each member.
// Only dropping it makes its open connections useless; a new password would not. A
// member that does not answer now drops it when it catches up.
func (s *Set) Revoke(ctx context.Context, username string) error {
	if err := s.Primary.DropAccount(ctx, username); err != nil {
		return err
	}
	for _, m := range s.Members {
		if err := endSessions(ctx, m, username); err != nil {
			return err
		}
	}
	return nil
}

// endSessions waits for the drop to arrive first, or the account could start anew.
func endSessions(ctx context.Context, m *replset.Member, username string) error {
	var info struct{ Users []struct{} }
	if err := m.Run(ctx, bson.D{{Key: "usersInfo", Value: username}}, &info); err != nil {
		return err
	}
	if len(info.Users) > 0 {
		return outcome.Wait("Revoking", "waiting for every member to drop the account %s", username)
	}
	user := bson.D{{Key: "user", Value: username}, {Key: "db", Value: "admin"}}
	return m.Run(ctx, bson.D{{Key: "killAllSessions", Value: bson.A{user}}}, nil)
}
