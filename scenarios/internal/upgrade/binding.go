package upgrade

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

const bindingName = "orders"

// binding is an application that the previous release bound, or else why there is none.
type binding struct {
	pod *app.Pod
	// uri has the account that the application was given.
	uri     string
	missing error
}

// bind also makes the control: all that must work after the upgrade works before it.
func (u *upgradeRun) bind(ctx context.Context) (b binding) {
	if !u.Makes(checkBindingWorks) {
		return binding{missing: errors.ErrUnsupported}
	}
	var err error
	if b.pod, err = app.Bind(ctx, u.T, u.Args, bindingName); err == nil {
		b.uri, err = b.readURI(ctx, u.T)
	}
	if err == nil {
		err = b.pod.AwaitAccess(ctx)
	}
	if err == nil {
		err = b.work(ctx, b.pod, "before")
	}
	b.missing = ofPrevious("make a binding that works", err)
	return b
}

func (b binding) readURI(ctx context.Context, t *sdk.T) (string, error) {
	var secret corev1.Secret
	err := t.Client().Get(ctx, client.ObjectKey{Namespace: t.Namespace(), Name: b.pod.Secret}, &secret)
	if apierrors.IsNotFound(err) {
		err = sdk.Violation("the binding's Secret %s is gone", b.pod.Secret)
	}
	return string(secret.Data["uri"]), err
}

// work has a pod use the account that was first given, and then write and read with what it has mounted.
func (b binding) work(ctx context.Context, pod *app.Pod, id string) error {
	if err := sdk.Await(ctx, "the application "+pod.Name+" to get in", sdk.Patience, func(ctx context.Context) error {
		if err := judgeOldClient(mongodb.Sorted(pod.TryAccount(ctx, b.uri))); err != nil {
			return err
		}
		return pod.TryAccount(ctx, "")
	}); err != nil {
		return err
	}
	doc, err := mongodb.EveryType(id)
	if err != nil {
		return err
	}
	if err := pod.Write(ctx, bindingName, doc); err != nil {
		return steps.JudgeOwn("write", mongodb.Sorted(err))
	}
	got, err := pod.Read(ctx, bindingName, id)
	if err != nil {
		return steps.JudgeOwn("read", mongodb.Sorted(err))
	}
	return mongodb.SameBytes(doc, got)
}

func (b binding) use(ctx context.Context, t *sdk.T) (string, error) {
	if b.missing != nil {
		return "", b.missing
	}
	if _, err := b.readURI(ctx, t); err != nil {
		return "", err
	}
	// The first pod's volume may still hold the Secret as it was.
	started := steps.InBackground(func() (*app.Pod, error) { return b.pod.Another(ctx, t) })
	err := b.work(ctx, b.pod, "after")
	second, unstarted := started()
	if err = errors.Join(err, unstarted); err != nil {
		return "", err
	}
	return "the running pod and a new one each logged in with the old password, and wrote and read through the binding", b.work(ctx, second, "new-pod")
}
