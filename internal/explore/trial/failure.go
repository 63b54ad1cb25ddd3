package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/scenarios/sdk"
)

// awaitWrite has the proxy wait for the write that the fault of the nth step names.
func (r *Trial) awaitWrite(ctx context.Context, n int) error {
	f, since := r.Record.Plan.Fault, r.Record.Step(n-1).Settled
	if f.Kind == plan.Crash {
		return r.proxy.Hold(ctx, apiproxy.View{Cut: apiproxy.Cut{Namespace: r.t.Namespace(), After: f.After, Since: since}})
	}
	return r.proxy.Hold(ctx, apiproxy.View{Failure: apiproxy.Failure{Kind: f.Kind, Namespace: r.t.Namespace(), Write: f.Write, Since: since}})
}

// awaitMark returns once the proxy has met that write.
func (r *Trial) awaitMark(ctx context.Context, n int, op sdk.Operation, mark trace.Mark) error {
	bounded, stop := context.WithTimeout(ctx, r.patience(n))
	defer stop()
	done := make(chan error, 1)
	go func() { done <- op.Wait(bounded) }()
	// Some operators report a step as done before they have made all of its writes.
	var giveUp <-chan time.Time
	for r.Record.Trace.Marked(mark).Mark == "" {
		select {
		case <-done:
			giveUp = time.After(r.quiet() + time.Duration(r.Baseline.Slowest(n)*float64(time.Second)))
		case <-giveUp:
			return errors.New("the step ended without that write")
		case <-time.After(poll):
		}
		if err := r.fetchTrace(ctx); err != nil {
			return err
		}
	}
	r.faultBegan = true
	return nil
}

func (r *Trial) crash(ctx context.Context, n int, op sdk.Operation) error {
	if err := r.awaitMark(ctx, n, op, trace.MarkCut); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{r.proxy.StopOperator, r.release, r.proxy.StartOperator} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.awaitResumed(ctx, trace.MarkRelease)
}

func (r *Trial) failWrite(ctx context.Context, n int, op sdk.Operation) error {
	if err := r.awaitMark(ctx, n, op, trace.MarkFail); err != nil {
		return err
	}
	if f := r.Record.Plan.Fault; f.Kind == plan.Conflict {
		if err := r.touch(ctx, f.Write); err != nil {
			return fmt.Errorf("making the change that the conflict stands for: %w", err)
		}
	}
	return r.release(ctx)
}

// touch gives an object a new version. A real conflict comes with an event, on which an operator may
// rightly count. The change is among the managed fields, since operators copy labels and annotations.
func (r *Trial) touch(ctx context.Context, write trace.Signature) error {
	kind, err := r.state.KindOf(write.Resource)
	if err != nil {
		return err
	}
	o := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: r.t.Namespace(), Name: write.Name}}
	o.SetGroupVersionKind(kind)
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/managedFields/-", "value": {"manager": "assay-conflict", "operation": "Update", "apiVersion": %q,
		"fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:annotations": {"f:assay.internal/conflict": {}}}}}}]`, kind.GroupVersion())
	if err := r.t.Client().Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return client.IgnoreNotFound(err)
	}
	before := o.ResourceVersion
	o.SetGroupVersionKind(kind)
	if err = r.t.Client().Patch(ctx, o, client.RawPatch(types.JSONPatchType, patch)); err == nil && o.ResourceVersion == before {
		return errors.New("the object kept its version")
	}
	return client.IgnoreNotFound(err)
}
