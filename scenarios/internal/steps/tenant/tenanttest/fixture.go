// Package tenanttest plays a scenario against a simulated operator with one flaw, for unit tests.
package tenanttest

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// fixture is a fixture whose operator has one flaw, so that each check can be seen to fail. It runs on
// synctest's clock, and its bucket is served over pipes.
type fixture struct {
	sdk.Fixture
	ctx     context.Context
	flaw    string
	lacks   []string
	api     client.WithWatch
	bucket  storetest.Bucket
	dialled chan net.Conn

	mu                   sync.Mutex
	databases            map[string]*toyDatabase
	refused              map[string]bool
	planned              *toyDatabase
	down, namespaceGoing bool
}

func (*fixture) Namespace() string                { return "ns" }
func (*fixture) Companion() string                { return "companion" }
func (y *fixture) StandIns() bool                 { return !y.Supports("real pods") }
func (y *fixture) SharesNamespace() bool          { return !y.Supports("a namespace of its own") }
func (*fixture) CanDeleteVolumes() bool           { return true }
func (y *fixture) Client() client.WithWatch       { return y.api }
func (y *fixture) CanDeleteBackups() bool         { return y.Supports("DeleteBackups") }
func (y *fixture) Supports(operation string) bool { return !slices.Contains(y.lacks, operation) }

func (y *fixture) BackupKeys(args sdk.Args) (string, error) { return "by-name/" + args.Name + "/", nil }

// Declares goes with a toy that lacks our layout, unless it also lacks the declaration.
func (y *fixture) Declares(name string) bool {
	return name == declaration.OwnBucketLayout && !y.Supports("our layout") && y.Supports("the declaration")
}

func (y *fixture) StartAgent(context.Context, sdk.Agent) (*sdk.AgentPod, error) {
	return &sdk.AgentPod{Dialer: y}, nil
}

func (y *fixture) DialContext(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	y.dialled <- far
	return near, nil
}

func (*fixture) Addr() net.Addr { return &net.TCPAddr{} }
func (y *fixture) Close() error { close(y.dialled); return nil }

func (y *fixture) Accept() (net.Conn, error) {
	if conn, open := <-y.dialled; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (y *fixture) setDown(down bool) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.down = down
	for _, d := range y.databases {
		d.restarted = d.restarted || down
	}
	return nil
}

func (y *fixture) StopOperator(context.Context) error  { return y.setDown(true) }
func (y *fixture) StartOperator(context.Context) error { return y.setDown(false) }

func (y *fixture) await(done func() bool) sdk.Operation {
	return scenariotest.Operation(func(ctx context.Context) error {
		return sdk.Await(ctx, "the toy", sdk.Patience, func(context.Context) error {
			y.mu.Lock()
			defer y.mu.Unlock()
			if !done() {
				return errors.New("not yet")
			}
			return nil
		})
	})
}

func (y *fixture) Start(_ context.Context, operation string, args sdk.Args) (sdk.Operation, error) {
	if !y.Supports(operation) {
		return nil, errors.ErrUnsupported
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	done, err := y.send(operation, args)
	return y.await(done), err
}

func (y *fixture) operate(t *testing.T) {
	for tick := time.Tick(777 * time.Millisecond); y.ctx.Err() == nil; {
		select {
		case <-y.ctx.Done():
		case <-tick:
			y.mu.Lock()
			for _, d := range y.databases {
				assert.NoError(t, y.reconcile(d))
			}
			y.mu.Unlock()
		}
	}
}

func toyAPI(t *testing.T) client.WithWatch {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)))
	return fake.NewClientBuilder().WithScheme(scheme).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "cluster"}}).
		WithIndex(toyObject("MongoDB", ""), "metadata.name", func(o client.Object) []string { return []string{o.GetName()} }).
		WithInterceptorFuncs(interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			if _, secret := o.(*corev1.Secret); secret && o.GetNamespace() == "ns" {
				return apierrors.NewForbidden(corev1.Resource("secrets"), o.GetName(), errors.New("quota"))
			}
			return c.Create(ctx, o, opts...)
		}}).Build()
}

// Play returns the ids of the checks by verdict.
func Play(t *testing.T, s sdk.Scenario, run func(context.Context, *tenant.Tenant) error, flaw string, lacks ...string) map[evidence.Verdict][]string {
	verdicts := map[evidence.Verdict][]string{}
	synctest.Test(t, func(t *testing.T) {
		y := &fixture{ctx: t.Context(), flaw: flaw, lacks: lacks, api: toyAPI(t), dialled: make(chan net.Conn), databases: map[string]*toyDatabase{}, refused: map[string]bool{}}
		server := &http.Server{Handler: &y.bucket}
		defer server.Close()
		go func() { _ = server.Serve(y) }()
		go y.operate(t)
		tn := &tenant.Tenant{T: &sdk.T{Fixture: y, Recorder: sdk.NewRecorder(s.Name, scenariotest.Healthy{}, func(string) {}), Declared: y}}
		tn.Write = func(context.Context, sdk.Args) error { return nil }
		tn.Read = func(context.Context, sdk.Args) error {
			if flaw == "restores nothing" {
				return errors.New("no document")
			}
			return nil
		}
		require.NoError(t, run(t.Context(), tn))
		for _, c := range tn.Finish(s.Checks).Checks {
			if verdicts[c.Verdict] = append(verdicts[c.Verdict], c.ID); c.Verdict != evidence.Pass {
				t.Log(flaw, "|", c.ID, c.Verdict, c.Observed)
			}
		}
		// A fault that stayed would hang the clean-up, and have that held against the operator.
		y.mu.Lock()
		defer y.mu.Unlock()
		assert.False(t, y.down || y.refused["store-held"])
		for name := range y.databases {
			if left := y.get("MongoDB", name); left != nil {
				assert.NotContains(t, left.GetFinalizers(), "assay.internal/another-controller")
			}
		}
	})
	return verdicts
}
