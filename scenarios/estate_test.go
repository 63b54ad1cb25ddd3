package scenarios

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
)

// toy is a fixture whose operator has one flaw, so that each check can be seen to fail. It runs on
// synctest's clock, and its bucket is served over pipes.
type toy struct {
	Fixture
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

func (*toy) Namespace() string                { return "ns" }
func (*toy) Companion() string                { return "companion" }
func (y *toy) StandIns() bool                 { return !y.Supports("real pods") }
func (y *toy) SharesNamespace() bool          { return !y.Supports("a namespace of its own") }
func (*toy) CanDeleteVolumes() bool           { return true }
func (y *toy) Client() client.WithWatch       { return y.api }
func (y *toy) CanDeleteBackups() bool         { return y.Supports("DeleteBackups") }
func (y *toy) Supports(operation string) bool { return !slices.Contains(y.lacks, operation) }

func (y *toy) BackupKeys(args Args) (string, error) { return "by-name/" + args.Name + "/", nil }

// Declares goes with a toy that lacks our layout, unless it also lacks the declaration.
func (y *toy) Declares(name string) bool {
	return name == declaration.OwnBucketLayout && !y.Supports("our layout") && y.Supports("the declaration")
}

func (y *toy) StartAgent(context.Context, Agent) (*AgentPod, error) { return &AgentPod{Dialer: y}, nil }

func (y *toy) DialContext(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	y.dialled <- far
	return near, nil
}

func (*toy) Addr() net.Addr { return &net.TCPAddr{} }
func (y *toy) Close() error { close(y.dialled); return nil }

func (y *toy) Accept() (net.Conn, error) {
	if conn, open := <-y.dialled; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (y *toy) setDown(down bool) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.down = down
	for _, d := range y.databases {
		d.restarted = d.restarted || down
	}
	return nil
}

func (y *toy) StopOperator(context.Context) error  { return y.setDown(true) }
func (y *toy) StartOperator(context.Context) error { return y.setDown(false) }

type toyOperation func(context.Context) error

func (o toyOperation) Wait(ctx context.Context) error { return o(ctx) }

func (y *toy) await(done func() bool) Operation {
	return toyOperation(func(ctx context.Context) error {
		return Await(ctx, "the toy", patience, func(context.Context) error {
			y.mu.Lock()
			defer y.mu.Unlock()
			if !done() {
				return errors.New("not yet")
			}
			return nil
		})
	})
}

func (y *toy) Start(_ context.Context, operation string, args Args) (Operation, error) {
	if !y.Supports(operation) {
		return nil, errors.ErrUnsupported
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	done, err := y.send(operation, args)
	return y.await(done), err
}

func (y *toy) operate(t *testing.T) {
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

// playToy returns the ids of the checks by verdict.
func playToy(t *testing.T, s Scenario, run func(context.Context, *estate) error, flaw string, lacks ...string) map[evidence.Verdict][]string {
	verdicts := map[evidence.Verdict][]string{}
	synctest.Test(t, func(t *testing.T) {
		y := &toy{ctx: t.Context(), flaw: flaw, lacks: lacks, api: toyAPI(t), dialled: make(chan net.Conn), databases: map[string]*toyDatabase{}, refused: map[string]bool{}}
		server := &http.Server{Handler: &y.bucket}
		defer server.Close()
		go func() { _ = server.Serve(y) }()
		go y.operate(t)
		e := &estate{T: &T{Fixture: y, Recorder: NewRecorder(s.Name, &weather{}, func(string) {}), Declared: y}}
		e.write = func(context.Context, Args) error { return nil }
		e.read = func(context.Context, Args) error {
			if flaw == "restores nothing" {
				return errors.New("no document")
			}
			return nil
		}
		require.NoError(t, run(t.Context(), e))
		for _, c := range e.Finish(s.Checks).Checks {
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
				assert.NotContains(t, left.GetFinalizers(), foreignFinalizer)
			}
		}
	})
	return verdicts
}

func TestEachFlawFailsItsTeardownCheck(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return playToy(t, teardown(), runTeardown, flaw, lacks...)
	}
	require.ElementsMatch(t, teardown().Checks, play("")[evidence.Pass])
	for flaw, check := range map[string]string{
		"no finalizer after create-retrying":  checkRetryingCreate,
		"takes its finalizer to mean created": checkCreateResumes,
		"gives a clean-up up":                 checkCleanupRetried,
		"gives a clean-up up at a restart":    checkCleanupRetried,
		"never retries a clean-up":            checkCleanupRetried,
		"does not say why":                    checkCleanupRetried,
		"misses a delete while down":          checkOperatorDown,
		"strips all finalizers":               checkForeignFinalizer,
		"overwrites finalizers":               checkForeignFinalizer,
		"needs its Secrets":                   checkNamespaceGoes,
		"purges nothing with a namespace":     checkNamespaceGoes,
	} {
		// What is left of a case may be what the namespace trips over.
		assert.Equal(t, []string{check}, slices.DeleteFunc(play(flaw)[evidence.Fail], func(id string) bool { return id == checkNamespaceGoes && id != check }), flaw)
	}
	// The other cases that begin with a failing creation leak too, and are still judged.
	leaky := play("no finalizer after create-failing")
	assert.Equal(t, []string{checkFailedCreate, checkOperatorDown, checkCleanupRetried, checkForeignFinalizer}, leaky[evidence.Fail])
	assert.Contains(t, leaky[evidence.Pass], checkRetryingCreate)
	assert.ElementsMatch(t, teardown().Checks, play("makes nothing")[evidence.Inconclusive])
	assert.Equal(t, []string{checkCleanupRetried}, play("keeps the old key")[evidence.Inconclusive], "the fault did not take effect")

	partial := play("", OpObstruct, OpDeleteFailing)
	assert.ElementsMatch(t, []string{checkRetryingCreate, checkCreateResumes, checkCleanupRetried}, partial[evidence.Skipped])
	assert.Len(t, partial[evidence.Pass], 4)
}

func TestTeardownWithoutABucket(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return playToy(t, teardown(), runTeardown, flaw, lacks...)
	}
	for _, lack := range []string{"DeleteBackups", OpStore, "real pods"} {
		sound := play("", lack)
		assert.Equal(t, []string{checkCleanupRetried}, sound[evidence.Skipped], lack)
		assert.Len(t, sound[evidence.Pass], 6, lack)
	}
	for flaw, check := range map[string]string{
		"no finalizer after create-failing":   checkFailedCreate,
		"no finalizer after create-retrying":  checkRetryingCreate,
		"skips a clean-up that it shares":     checkForeignFinalizer,
		"takes its finalizer to mean created": checkCreateResumes,
		"misses a delete while down":          checkOperatorDown,
		"strips all finalizers":               checkForeignFinalizer,
		"overwrites finalizers":               checkForeignFinalizer,
		"needs its Secrets":                   checkNamespaceGoes,
	} {
		assert.Equal(t, []string{check}, slices.DeleteFunc(play(flaw, OpStore)[evidence.Fail], func(id string) bool { return id == checkNamespaceGoes && id != check }), flaw)
	}
	assert.Equal(t, []string{checkOperatorDown, checkForeignFinalizer}, play("no finalizer after create", OpStore)[evidence.Fail])
	assert.Subset(t, play("makes nothing new after a restart", OpStore)[evidence.Inconclusive], []string{checkOperatorDown, checkCreateResumes})
	least := play("", OpStore, OpCreateFailing, OpObstruct, "a namespace of its own")
	assert.ElementsMatch(t, []string{checkOperatorDown, checkForeignFinalizer}, least[evidence.Pass])
	assert.Len(t, least[evidence.Skipped], 5)
}

func TestEachFlawFailsItsBackupOrphansCheck(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return playToy(t, backupOrphans(), runBackupOrphans, flaw, lacks...)
	}
	require.ElementsMatch(t, backupOrphans().Checks, play("")[evidence.Pass])
	for flaw, checks := range map[string][]string{
		"never purges":                                   {checkPurged},
		"leaves backup resources":                        {checkPurged},
		"always purges":                                  {checkRetainedRestorable},
		"restores nothing":                               {checkRetainedRestorable},
		"never says backup-orphaned":                     {checkRetainedRestorable},
		"never says plan-stopped":                        {checkPlanStopped},
		"the plan takes to a namesake":                   {checkPlanStopped},
		"the plan's last backup takes to a namesake":     {checkPlanStopped},
		"the plan waits for a namesake's slow backup":    {checkPlanStopped},
		"purges by name":                                 {checkNamesakeUntouched},
		"the marker names no cluster":                    {checkPrefixReclaimed},
		"purges nothing with a namespace":                {checkTenantDeleted, checkRestoredPrefix},
		"purges all with a namespace":                    {checkTenantDeleted},
		"a restored database shares its source's prefix": {checkRestoredPrefix},
	} {
		assert.Subset(t, play(flaw)[evidence.Fail], checks, flaw)
	}
	partial := play("", OpRestore, OpPlan, OpCreateFailing)
	assert.ElementsMatch(t, []string{checkPurged, checkNamesakeUntouched, checkTenantDeleted}, partial[evidence.Pass])
	assert.Len(t, partial[evidence.Skipped], 4)
}

func TestABucketOfTheOperatorsOwnLayout(t *testing.T) {
	play := func(flaw string, lacks ...string) map[evidence.Verdict][]string {
		return playToy(t, backupOrphans(), runBackupOrphans, flaw, append(lacks, "our layout")...)
	}
	sound := play("")
	assert.Equal(t, []string{checkPrefixReclaimed}, sound[evidence.Skipped])
	assert.Len(t, sound[evidence.Pass], 6)
	assert.Contains(t, play("", "the declaration")[evidence.Fail], checkRetainedRestorable)
	for flaw, check := range map[string]string{
		"never purges":                 checkPurged,
		"always purges":                checkRetainedRestorable,
		"purges by name":               checkNamesakeUntouched,
		"the plan takes to a namesake": checkPlanStopped,
		"purges all with a namespace":  checkTenantDeleted,
	} {
		assert.Contains(t, play(flaw)[evidence.Fail], check, "no declaration excuses an operator that %s", flaw)
	}
	assert.Empty(t, play("keeps the data elsewhere")[evidence.Pass], "what is not watched cannot be said to be kept")
	assert.Len(t, playToy(t, teardown(), runTeardown, "", "our layout")[evidence.Pass], 6)
}

func TestAnotherOperatorsEmptyBackupIsNoMatterOfLayout(t *testing.T) {
	b := &backedUp{holding: &holding{estate: &estate{T: &T{Fixture: &toy{}}}, foreign: true}}
	assert.True(t, isViolation(b.judgeLayout(nil, nil)))
	assert.ErrorIs(t, b.judgeLayout(nil, []string{"elsewhere"}), errors.ErrUnsupported)
}
