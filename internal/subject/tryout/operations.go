package tryout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// exercise tries operations that need each other. It is left out if the profile lacks one of needs.
type exercise struct {
	needs, optional []string
	run             func(*tryout, context.Context)
}

var exercises = []exercise{
	{needs: []string{sdk.OpScale}, run: (*tryout).scale},
	{needs: []string{sdk.OpRenew}, run: func(t *tryout, ctx context.Context) { t.do(ctx, sdk.OpRenew, t.database, 0) }},
	{needs: []string{sdk.OpRotateCA}, run: func(t *tryout, ctx context.Context) { t.do(ctx, sdk.OpRotateCA, t.database, 0) }},
	{needs: []string{sdk.OpBind}, optional: []string{sdk.OpUnbind}, run: (*tryout).bind},
	{needs: []string{sdk.OpDelete}, run: func(t *tryout, ctx context.Context) { t.makeAndDelete(ctx, sdk.OpCreate) }},
	{needs: []string{sdk.OpCreateFailing}, run: func(t *tryout, ctx context.Context) { t.makeAndDelete(ctx, sdk.OpCreateFailing) }},
	{needs: []string{sdk.OpObstruct, sdk.OpCreateRetrying, sdk.OpUnobstruct}, run: (*tryout).obstruct},
	{needs: []string{sdk.OpStore, sdk.OpBackup, sdk.OpRestore}, optional: []string{sdk.OpInspect}, run: (*tryout).backUp},
}

func field(operation string) string { return "operations." + operation }

func (t *tryout) operations(ctx context.Context, created bool) {
	for _, e := range exercises {
		all := slices.DeleteFunc(slices.Concat(e.needs, e.optional), func(name string) bool { return !t.Supports(name) })
		switch lacking := slices.IndexFunc(e.needs, func(name string) bool { return !t.Supports(name) }); {
		case ctx.Err() != nil:
			return
		case lacking >= 0:
			t.skipOperations(fmt.Sprintf("the profile has no %q", e.needs[lacking]), all...)
		case !created:
			t.skipOperations("create is wrong", all...)
		case !t.unchanged(all...):
			t.Step("try " + all[0])
			e.run(t, ctx)
			t.skipOperations("an operation before it is wrong", all...)
			t.remember(all...)
		}
	}
	t.skipOperations("only a run makes use of it", slices.Sorted(maps.Keys(t.Sandbox.Subject.Operations))...)
}

func (t *tryout) skipOperations(why string, operations ...string) {
	for _, name := range operations {
		t.skip(why, field(name))
	}
}

func (t *tryout) hashOf(operation string) string {
	// Where the members are bears on readyPods.
	db := t.Sandbox.Subject.Database
	return hash(t.Sandbox.Subject.Operations[operation], db.Pod, db.Members, db.Container, db.BindingSecret, t.Sizes)
}

// unchanged notes operations as ok if they all worked last time, as they are now.
func (t *tryout) unchanged(operations ...string) bool {
	if slices.ContainsFunc(operations, func(name string) bool { return t.memory.Worked[name] != t.hashOf(name) }) {
		return false
	}
	for _, name := range operations {
		t.note(Finding{Field: field(name), State: OK, Saw: "unchanged since it worked"})
	}
	return true
}

func (t *tryout) remember(operations ...string) {
	for _, name := range operations {
		delete(t.memory.Worked, name)
		if slices.ContainsFunc(t.findings, func(f Finding) bool { return f.Field == field(name) && f.State == OK }) {
			t.memory.Worked[name] = t.hashOf(name)
		}
	}
}

func (t *tryout) do(ctx context.Context, operation string, args sdk.Args, idle time.Duration) bool {
	began := time.Now()
	seen, err := t.Operations.Try(ctx, operation, args, idle)
	return t.judge(ctx, field(operation), fmt.Sprintf("done after %s", time.Since(began).Round(time.Second)), err, func() string {
		if !errors.As(err, new(*sdk.Stall)) && !errors.As(err, new(*sdk.Refusal)) {
			return "'assay subject check' holds the manifests against the CRDs"
		}
		return hintStatus(seen)
	})
}

func (t *tryout) scale(ctx context.Context) {
	if len(t.Sizes) < 2 {
		return
	}
	// If this try ends at another size, the next must ask for the first again.
	delete(t.memory.Worked, sdk.OpCreate)
	_ = t.memory.save(ctx, t.Fixture) // the save at the end reports a failure
	other := t.database
	other.Members = t.Sizes[1]
	for _, args := range []sdk.Args{other, t.database} {
		if !t.do(ctx, sdk.OpScale, args, idle) || !t.notEarly(ctx, sdk.OpScale, args) {
			_, _ = t.Operations.Try(ctx, sdk.OpScale, t.database, idleAgain) // it has been judged
			return
		}
	}
	t.remember(sdk.OpCreate)
}

func (t *tryout) bind(ctx context.Context) {
	args := t.database
	args.Params = map[string]string{"binding": further("app")}
	if !t.do(ctx, sdk.OpBind, args, 0) {
		return
	}
	if name, err := t.BindingSecret(args); !errors.Is(err, errors.ErrUnsupported) {
		if err == nil {
			err = t.Sandbox.Conn.Get(ctx, client.ObjectKey{Namespace: t.Namespace(), Name: name}, &corev1.Secret{})
		}
		if err != nil {
			t.judge(ctx, field(sdk.OpBind), "", fmt.Errorf("database.bindingSecret: %w", err), func() string { return t.hintSecrets(ctx) })
		}
	}
	if t.Supports(sdk.OpUnbind) {
		t.do(ctx, sdk.OpUnbind, args, 0)
	}
}

// further names something of which an earlier try may have left one.
func further(what string) string { return what + rand.String(4) }

func (t *tryout) makeAndDelete(ctx context.Context, creation string) {
	args := sdk.Args{Name: further("extra"), Members: 1, DeleteVolumes: true}
	t.do(ctx, creation, args, idle)
	t.delete(ctx, args)
}

func (t *tryout) delete(ctx context.Context, args sdk.Args) {
	switch {
	case !t.Supports(sdk.OpDelete):
	case t.memory.Worked[sdk.OpDelete] == t.hashOf(sdk.OpDelete):
		_, _ = t.Start(ctx, sdk.OpDelete, args) // only to tidy up
	default:
		t.do(ctx, sdk.OpDelete, args, idle)
	}
}

func (t *tryout) obstruct(ctx context.Context) {
	if t.do(ctx, sdk.OpObstruct, sdk.Args{}, idle) {
		t.makeAndDelete(ctx, sdk.OpCreateRetrying)
	}
	t.do(ctx, sdk.OpUnobstruct, sdk.Args{}, idle)
}

func (t *tryout) backUp(ctx context.Context) {
	store, err := t.openStore(ctx)
	if err != nil {
		t.skipOperations(err.Error(), sdk.OpStore, sdk.OpBackup, sdk.OpRestore)
		return
	}
	if !t.do(ctx, sdk.OpStore, sdk.Args{Store: store}, idle) {
		return
	}
	params := map[string]string{"backup": further("backup"), "restore": further("restore"), "source": further("source")}
	source := sdk.Args{Name: further("source"), Members: 1, DeleteVolumes: true, Store: store, Params: params}
	target := source
	target.Name = further("target")
	_, creates := t.Sandbox.Subject.Declares[declaration.RestoreCreatesDatabase]
	for _, args := range []sdk.Args{source, target} {
		defer t.delete(ctx, args)
		if (args.Name == source.Name || !creates) && !t.do(ctx, sdk.OpCreate, args, idle) {
			return
		}
	}
	if t.do(ctx, sdk.OpBackup, source, 0) && t.do(ctx, sdk.OpRestore, target, 0) && t.Supports(sdk.OpInspect) {
		t.do(ctx, sdk.OpInspect, target, 0)
	}
}

func (t *tryout) openStore(ctx context.Context) (sdk.Store, error) {
	if err := t.Sandbox.Subject.NoData(); err != nil {
		return sdk.Store{}, err
	}
	store, err := t.StartS3(ctx)
	if err == nil {
		_, err = (&sdk.T{Fixture: t.Fixture}).OpenBucket(ctx, store)
	}
	return store, err
}

const (
	// idle is how long done is given once all pods are ready, and idleAgain the same for a database that has long been up.
	idle      = 45 * time.Second
	idleAgain = 3 * time.Second
	// readyTimeout is how long the pods are given if done has not waited for them.
	readyTimeout = 3 * time.Minute

	hintEarly = "make done wait for the operator's word on this very request, such as self.status.observedGeneration == self.metadata.generation, " +
		"and for the members, such as readyPods == members"
)

// create makes the database, unless an earlier try has. It says whether there are pods to test the fields on.
func (t *tryout) create(ctx context.Context) (running, done bool) {
	t.fresh = len(t.databasePods()) == 0
	if !t.fresh && t.unchanged(sdk.OpCreate) {
		return true, true
	}
	t.Step("create a database")
	patience := idleAgain
	if t.fresh {
		patience = idle
	}
	if done = t.do(ctx, sdk.OpCreate, t.database, patience); done {
		if done = t.notEarly(ctx, sdk.OpCreate, t.database); !done {
			// Only a new database can show whether a changed expression still holds too soon.
			t.memory.MadeOf = ""
		}
	}
	t.remember(sdk.OpCreate)
	return slices.ContainsFunc(t.databasePods(), started), done
}

// notEarly is for an operation that has just been seen done. If that was too soon, it waits for the pods.
func (t *tryout) notEarly(ctx context.Context, operation string, args sdk.Args) bool {
	enough := func(state string, is func(*corev1.Pod) bool) func(context.Context) error {
		return func(context.Context) error {
			if n := len(slices.DeleteFunc(t.databasePods(), func(pod *corev1.Pod) bool { return !is(pod) })); n < args.Members {
				return fmt.Errorf("%d of %d pods %s", n, args.Members, state)
			}
			return nil
		}
	}
	// The watch on the pods may be a moment behind the operator's.
	if stall, early := errors.AsType[*sdk.Stall](sdk.Await(ctx, "the pods", time.Second, enough("had started", started))); early {
		t.judge(ctx, field(operation), "", errors.New("done held when "+stall.Last), func() string { return hintEarly })
		// A pod that has only started would make right fields look wrong. If none gets ready, the fields show why.
		_ = sdk.Await(ctx, "the pods to be ready", readyTimeout, enough("were ready", kube.PodReady))
		return false
	}
	return true
}

func started(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }

// databasePods are those in the databases' namespace that are not the harness's or the operator's own.
func (t *tryout) databasePods() []*corev1.Pod {
	return slices.DeleteFunc(t.Sandbox.Pods(t.Namespace()), func(pod *corev1.Pod) bool { return pod.Labels[kube.LabelRole] != "" })
}
