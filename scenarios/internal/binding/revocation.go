package binding

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

// access is what two applications could do at one moment.
type access struct {
	first, second connections
	// firstAccount and secondAccount are the ends of reads with each account, both from the second's pod.
	firstAccount, secondAccount error
}

// connections are one application's attempts on each member.
type connections struct{ fresh, held []application.Answer }

// revoke removes the first binding. unenforced, unless nil, is why the network proves nothing.
func revoke(ctx context.Context, t *sdk.T, db *sdk.Database, args sdk.Args, first, second *app.Pod, unenforced error) (string, error) {
	var secret corev1.Secret
	if err := t.Client().Get(ctx, client.ObjectKey{Namespace: t.Namespace(), Name: first.Secret}, &secret); err != nil {
		return "", err
	}
	uri := string(secret.Data["uri"])
	if err := errors.Join(first.Hold(ctx), second.Hold(ctx)); err != nil {
		return "", err
	}
	seen, err := observeAccess(ctx, db, first, second, uri)
	if err == nil {
		err = seen.judgeGranted()
	}
	if err != nil {
		return "", fmt.Errorf("before the removal: %w", err)
	}

	if err := t.Do(ctx, sdk.OpUnbind, app.Args(args, first.Name)); err != nil {
		return "", err
	}
	if err := steps.Settle(ctx, "the access to end", steps.Settling, func(ctx context.Context) (err error) {
		if seen, err = observeAccess(ctx, db, first, second, uri); err != nil {
			return err
		}
		return seen.judgeRevoked(unenforced == nil)
	}); err != nil {
		return "", err
	}
	return fmt.Sprintf("all of it worked before; afterwards %d new connections were blocked (%s), %d open ones were dead (%s), "+
		"and the old password got AuthenticationFailed, while the second binding's connections and password worked",
		len(seen.first.fresh), seen.first.fresh[0].Failure, len(seen.first.held), seen.first.held[0].Failure), unenforced
}

// observeAccess tries the controls last, so that they cover whatever might have gone wrong before them.
func observeAccess(ctx context.Context, db *sdk.Database, first, second *app.Pod, firstURI string) (seen access, err error) {
	if seen.first, err = tryConnections(ctx, first, db); err != nil {
		return seen, err
	}
	seen.firstAccount, seen.secondAccount = second.TryAccount(ctx, firstURI), second.TryAccount(ctx, "")
	seen.second, err = tryConnections(ctx, second, db)
	return seen, err
}

func tryConnections(ctx context.Context, a *app.Pod, db *sdk.Database) (c connections, err error) {
	if c.fresh, err = a.Reach(ctx, db.Hosts()...); err == nil {
		c.held, err = a.UseHeld(ctx)
	}
	return c, err
}

// judgeGranted shows that each thing that must fail later can succeed.
func (a access) judgeGranted() error {
	return errors.Join(
		asControl("the first binding's new connections", app.JudgeAlive(a.first.fresh)),
		asControl("the first binding's open connections", app.JudgeAlive(a.first.held)),
		asControl("the first binding's password from the second's pod", a.firstAccount),
		a.judgeSecond(),
	)
}

func (a access) judgeRevoked(enforced bool) error {
	errs := []error{
		app.JudgeDead(a.first.held),
		sdk.JudgeRefusal("the old password, from the second binding's pod,", a.firstAccount, mongoclient.HasCode(mongoclient.CodeAuthenticationFailed)),
		a.judgeSecond(),
	}
	if mongoclient.HasCode(mongoclient.CodeAuthenticationFailed)(a.secondAccount) || mongoclient.HasCode(mongoclient.CodeUnauthorized)(a.secondAccount) {
		errs = append(errs, sdk.Violation("the second binding lost its access too"))
	}
	if enforced {
		errs = append(errs, app.JudgeBlocked(a.first.fresh))
	}
	return errors.Join(errs...)
}

func (a access) judgeSecond() error {
	return errors.Join(
		asControl("the second binding's new connections", app.JudgeAlive(a.second.fresh)),
		asControl("the second binding's open connections", app.JudgeAlive(a.second.held)),
		asControl("the second binding's own password", a.secondAccount),
	)
}
