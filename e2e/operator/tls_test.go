//go:build e2e

package operator_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

func TestAManagedCertificateIsRenewedBeforeExpiryAndAnOverlapEnds(t *testing.T) {
	t.Parallel()
	s, args := newStage(t), scenarios.Args{Name: "db", Members: 1}
	s.create(args)
	before := s.database(args)
	member := before.Members[0]

	// Each certificate is now due ten seconds after it was issued.
	s.patch(`{"tls":{"duration":"1h"}}`)
	s.patch(`{"tls":{"leafGeneration":1}}`)
	s.patch(`{"tls":{"renewBefore":"59m50s"}}`)
	first := s.await("db", ready).Status.TLS
	second := s.await("db", func(db *v1alpha1.MongoDB) bool { return db.Status.TLS.Fingerprint != first.Fingerprint }).Status.TLS
	require.True(t, second.NotAfter.After(first.NotAfter.Time))
	served, err := s.leaf(member, before.CA)
	require.NoError(t, err)
	require.True(t, served.NotAfter.After(first.NotAfter.Time))

	s.patch(`{"tls":{"renewBefore":null,"caGeneration":1,"caOverlap":"1s"}}`)
	s.await("db", func(db *v1alpha1.MongoDB) bool { return ready(db) && db.Status.TLS.OverlapUntil == nil })
	after := s.database(args)
	_, err = s.leaf(member, after.CA)
	require.NoError(t, err)
	_, err = s.leaf(member, before.CA)
	require.ErrorAs(t, err, new(x509.UnknownAuthorityError))
	require.Equal(t, member.ContainerID, after.Members[0].ContainerID, "no restart")
}

// issuer stands where cert-manager would, with OpenSSL and RSA keys so as to share nothing with the operator.
type issuer struct {
	t   *testing.T
	dir string
}

func newIssuer(t *testing.T) issuer {
	i := issuer{t, t.TempDir()}
	i.request("-subj", "/CN=own CA", "-keyout", "ca.key", "-out", "ca.crt")
	return i
}

func (i issuer) request(args ...string) {
	cmd := exec.Command("openssl", append([]string{"req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "30"}, args...)...)
	cmd.Dir = i.dir
	said, err := cmd.CombinedOutput()
	require.NoError(i.t, err, "%s", said)
}

func (i issuer) issue(host string) map[string][]byte {
	i.request("-subj", "/CN=db", "-keyout", "tls.key", "-out", "tls.crt", "-CA", "ca.crt", "-CAkey", "ca.key",
		"-addext", "basicConstraints=CA:FALSE", "-addext", "extendedKeyUsage=serverAuth", "-addext", "subjectAltName=DNS:"+host)
	data := map[string][]byte{}
	for _, name := range []string{"ca.crt", "tls.crt", "tls.key"} {
		var err error
		data[name], err = os.ReadFile(filepath.Join(i.dir, name))
		require.NoError(i.t, err)
	}
	return data
}

func TestASuppliedCertificateIsServedAndFollowed(t *testing.T) {
	t.Parallel()
	s, args, own := newStage(t), scenarios.Args{Name: "db", Members: 3}, newIssuer(t)
	hosts := "*.db." + s.Namespace() + ".svc.cluster.local"
	db := &v1alpha1.MongoDB{ObjectMeta: s.meta("db"), Spec: v1alpha1.MongoDBSpec{
		Members: 3, Image: s.Image("database"), TLS: v1alpha1.TLSSpec{SecretName: "own"},
	}}
	require.NoError(t, s.Client().Create(t.Context(), db))
	s.await("db", notReadyFor("TLSSecretUnusable"))
	secret := &corev1.Secret{ObjectMeta: s.meta("own"), Type: corev1.SecretTypeTLS, Data: own.issue(hosts)}
	require.NoError(t, s.Client().Create(t.Context(), secret))
	first := s.await("db", ready).Status.TLS.Fingerprint
	// The profile lets the probe in, and takes over none of spec.tls.
	s.create(args)
	before := s.database(args)
	allServe := func(data map[string][]byte) {
		t.Helper()
		block, _ := pem.Decode(data["tls.crt"])
		for _, m := range before.Members {
			var served *x509.Certificate
			require.NoError(t, scenarios.Await(t.Context(), "a handshake", patience, func(_ context.Context) (err error) {
				served, err = s.leaf(m, data["ca.crt"])
				return err
			}))
			require.Equal(t, block.Bytes, served.Raw, m.Pod)
		}
	}
	good := secret.Data
	allServe(good)

	secret.Data = own.issue("another.example.com")
	require.NoError(t, s.Client().Update(t.Context(), secret))
	s.await("db", notReadyFor("TLSSecretUnusable"))
	allServe(good)

	secret.Data = own.issue(hosts)
	require.NoError(t, s.Client().Update(t.Context(), secret))
	s.await("db", func(db *v1alpha1.MongoDB) bool { return ready(db) && db.Status.TLS.Fingerprint != first })
	allServe(secret.Data)
	require.Equal(t, before.Members, s.database(args).Members, "no restart")
	require.NoError(t, s.Client().Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	require.Empty(t, secret.OwnerReferences, "the user's Secret stays theirs")
}
