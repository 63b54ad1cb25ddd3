// Package credentials is the built-in scenario credentials.
package credentials

import (
	"context"
	"errors"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const members, grown = 3, 5

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "credentials",
		Summary:   "Change passwords, and watch short-lived certificates being renewed without a request",
		Suite:     2,
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   30 * time.Minute,
		Run:       run,
	}.With(checks()...)
}

func run(ctx context.Context, t *sdk.T) error {
	t.Step("create the database")
	args := sdk.Args{Name: "db", Members: members, DeleteVolumes: true}
	if _, healthy := steps.CreateHealthy(ctx, t, args); !healthy {
		return nil
	}
	testOrdinaryChains(ctx, t, args)

	// One after the other, or an operator that heeds only one of them might apply both.
	t.Step("change the application's password")
	app := change{T: t, args: args, account: application, accepted: checkNewPassword, refused: checkOldPassword}
	appChanged := app.test(ctx)

	t.Step("change the administrator's password")
	admin := change{T: t, args: args, account: administrator, accepted: checkAdminPassword, refused: checkAdminPassword}
	adminChanged := admin.test(ctx)

	if adminChanged && t.Supports(sdk.OpScale) {
		t.Step("grow the database")
		args.Members = grown
		adminChanged = t.Judge(ctx, checkAdminPassword, func() (string, error) { return grow(ctx, t, args) })
		if app.args, admin.args = args, args; !adminChanged {
			app.doubt(ctx, appChanged, errors.New("the database did not grow, so the password was not tried again"))
			appChanged = false
		}
	}
	if appChanged || adminChanged {
		t.Step("restart the operator and a member")
		if err := restart(ctx, t, args); err != nil {
			app.doubt(ctx, appChanged, err)
			admin.doubt(ctx, adminChanged, err)
		}
	}

	// This also gives the restarted operator the time to put an old password back.
	testRenewals(ctx, t)

	t.Step("try the passwords again")
	if appChanged {
		app.judge(ctx)
	}
	if adminChanged {
		admin.judge(ctx)
		t.Judge(ctx, checkAdminPassword, func() (string, error) {
			_, err := engines.Of(admin.db).AwaitHealthy(ctx, sdk.Patience)
			return "the members are healthy", err
		})
	}
	return nil
}
