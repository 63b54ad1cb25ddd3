//go:build e2e

// Package operator_test tries, on the lab, what our operator promises beyond the scenarios.
package operator_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

const (
	patience = 3 * time.Minute
	tick     = 200 * time.Millisecond
)

func TestMain(m *testing.M) {
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func sharedLab(t *testing.T) string {
	name := os.Getenv("ASSAY_TEST_LAB")
	require.NotEmpty(t, name, "run this with 'make e2e'")
	return name
}

func connect(t *testing.T) *kube.Conn {
	l, err := lab.Open(sharedLab(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	conn, err := kube.Connect(l.RESTConfig())
	require.NoError(t, err)
	return conn
}

// stage is what a scenario gets, held open for the length of a test.
type stage struct {
	*scenarios.T
	t *testing.T
}

// newStage gives a test its namespaces and a running operator. When the test ends, the checks that
// every scenario gets must pass too.
func newStage(t *testing.T) stage { return stageFor(t, scenarios.Scenario{}) }

// stageFor takes from s all but its name, its time-out and its steps.
func stageFor(t *testing.T, s scenarios.Scenario, edits ...func(*subject.Subject)) stage {
	builtin, err := subject.Load("")
	require.NoError(t, err)
	for _, edit := range edits {
		edit(builtin)
	}
	bin, err := filepath.Abs("../../bin")
	require.NoError(t, err)
	opened, over, sealed := make(chan *scenarios.T), make(chan struct{}), make(chan struct{})
	s.Name, s.Timeout = "test", 15*time.Minute
	s.Run = func(_ context.Context, st *scenarios.T) error {
		opened <- st
		<-over
		return nil
	}
	options := run.Options{
		Subject: builtin, Scenarios: []scenarios.Scenario{s}, BinDir: bin, Lab: sharedLab(t),
		Out: t.TempDir(), Scratch: t.TempDir(), Parallel: 1, Timeout: time.Hour, Progress: t.Output(),
	}
	var result *run.Result
	go func() {
		defer close(sealed)
		result, err = run.Run(context.WithoutCancel(t.Context()), options)
	}()
	t.Cleanup(func() {
		close(over)
		<-sealed
		require.NoError(t, err)
		assert.Empty(t, result.Run.Problems)
		for _, ran := range result.Scenarios {
			assert.Empty(t, ran.Problems)
			for _, c := range ran.Checks {
				assert.Equal(t, evidence.Pass, c.Verdict, "%s: %s", c.ID, c.Observed)
			}
		}
	})
	select {
	case st := <-opened:
		return stage{st, t}
	case <-sealed:
		require.FailNow(t, "the fixture did not open")
		return stage{}
	}
}

func (s stage) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace(), Name: name}
}

// create asks for a database through the profile, and does not wait for it.
func (s stage) create(args scenarios.Args) {
	_, err := s.Start(s.t.Context(), scenarios.OpCreate, args)
	require.NoError(s.t, err)
}

// patch merges JSON into the spec of the database db.
func (s stage) patch(spec string, args ...any) {
	patch := fmt.Appendf(nil, `{"spec":`+spec+`}`, args...)
	require.NoError(s.t, s.Client().Patch(s.t.Context(), &v1alpha1.MongoDB{ObjectMeta: s.meta("db")}, client.RawPatch(types.MergePatchType, patch)))
}

// await returns a database once its status describes its latest spec and done accepts it.
func (s stage) await(name string, done func(*v1alpha1.MongoDB) bool) (db *v1alpha1.MongoDB) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	err := kube.Until(ctx, s.Client(), &v1alpha1.MongoDBList{}, func(present map[string]*v1alpha1.MongoDB) bool {
		db = present[name]
		return db != nil && db.Status.ObservedGeneration == db.Generation && done(db)
	}, kube.Named(s.Namespace(), name)...)
	require.NoError(s.t, err, "last saw %+v", db)
	return db
}

func ready(db *v1alpha1.MongoDB) bool {
	return meta.IsStatusConditionTrue(db.Status.Conditions, v1alpha1.ConditionReady)
}

// notReadyFor accepts a database that gives this reason for not being ready.
func notReadyFor(reason string) func(*v1alpha1.MongoDB) bool {
	return func(db *v1alpha1.MongoDB) bool {
		c := meta.FindStatusCondition(db.Status.Conditions, v1alpha1.ConditionReady)
		return c != nil && c.Status == metav1.ConditionFalse && c.Reason == reason
	}
}

// database returns the members and accounts of a database, once it is ready.
func (s stage) database(args scenarios.Args) *scenarios.Database {
	s.t.Helper()
	s.await(args.Name, ready)
	db, err := s.Database(s.t.Context(), args)
	require.NoError(s.t, err)
	return db
}

// leaf returns the certificate that a member presents to a client that trusts only ca.
func (s stage) leaf(m scenarios.Member, ca []byte) (*x509.Certificate, error) {
	raw, err := s.DialContext(s.t.Context(), "tcp", m.Host)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(ca)
	config.ServerName, _, _ = net.SplitHostPort(m.Host)
	conn := tls.Client(raw, config)
	defer conn.Close()
	if err := conn.HandshakeContext(s.t.Context()); err != nil {
		return nil, err
	}
	return conn.ConnectionState().PeerCertificates[0], nil
}

func (s stage) pods(namespace string, labels client.MatchingLabels) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(s.t, s.Client().List(s.t.Context(), &pods, client.InNamespace(namespace), labels))
	return pods.Items
}

// events returns the reasons of the operator's events in the databases' namespace.
func (s stage) events() (reasons []string) {
	var events corev1.EventList
	require.NoError(s.t, s.Client().List(s.t.Context(), &events, client.InNamespace(s.Namespace())))
	for _, e := range events.Items {
		if strings.HasPrefix(e.InvolvedObject.Kind, "MongoDB") {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons
}
