package rolling

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// errNotRolled is an upgrade that no operator can make one member at a time.
var errNotRolled = errors.New("this engine cannot change its major version without stopping all members")

func (r run) upgradeEngine(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeImage, checkUpgraded, checkCompatibility) {
		return true
	}
	if r.Args.Image == "" {
		r.Abandon(ctx, fmt.Errorf("%w: the profile has no images.%s", errors.ErrUnsupported, evidence.RoleOlderDatabase), checkUpgraded, checkCompatibility)
		return true
	}
	var before, after []engine.Version
	if !r.oneAtATime(ctx, "the upgrade", checkUpgraded, func() (observed string, err error) {
		r.Args.Image = ""
		if before, err = versionsOf(ctx, r.DB); err != nil {
			return "", err
		}
		if err := engines.Of(r.DB).WriteEveryType(ctx); err != nil {
			return "", err
		}
		op, err := r.Start(ctx, sdk.OpChangeImage, r.Args)
		if err != nil {
			return "", err
		}
		// A cluster may replace the registry with its mirror.
		image := path.Base(r.Image("database"))
		if observed, err = r.finish(ctx, op, change{"the new image", func(c corev1.Container) bool { return path.Base(c.Image) == image }}); err != nil {
			return "", err
		}
		if after, err = versionsOf(ctx, r.DB); err != nil {
			return "", err
		}
		return fmt.Sprintf("from %s to %s: %s", before[0].Series(), after[0].Series(), observed),
			errors.Join(judgeUpgrade(before, after, r.Server().MixesMajors()), engines.Of(r.DB).EveryTypeIntact(ctx))
	}) {
		r.Abandon(ctx, errors.New("the upgrade did not pass"), checkCompatibility)
		return false
	}
	return r.Judge(ctx, checkCompatibility, func() (string, error) {
		series := after[0].Series()
		if r.Args = with(r.Args, "version", series); r.Supports(sdk.OpRaiseCompatibility) {
			if err := r.Do(ctx, sdk.OpRaiseCompatibility, r.Args); err != nil {
				return "", err
			}
		}
		if err := sdk.Await(ctx, "feature compatibility "+series, sdk.Patience, func(ctx context.Context) error {
			now, err := versionsOf(ctx, r.DB)
			if err != nil {
				return err
			}
			return judgeCompatibility(r.DB.Members, now)
		}); err != nil {
			return "", err
		}
		return fmt.Sprintf("it went from %s to %s on every member", before[0].Compatibility, series), r.Settle(ctx)
	})
}

func versionsOf(ctx context.Context, db *sdk.Database) ([]engine.Version, error) {
	all := make([]engine.Version, len(db.Members))
	return all, db.EachMember(func(i int, m sdk.Member) (err error) {
		all[i], err = engines.Of(db).Version(ctx, m)
		return err
	})
}

// judgeUpgrade is given members that have the new image. If that is not the step which the engine can
// take in a roll, the profile is at fault.
func judgeUpgrade(before, after []engine.Version, mixesMajors bool) error {
	for i, now := range after {
		was := before[i]
		wrong := fmt.Sprintf("a member went from %s to %s, so images.%s is not an older", was.Series(), now.Series(), evidence.RoleOlderDatabase)
		switch {
		case mixesMajors && now.Major <= was.Major:
			return fmt.Errorf("%s major version", wrong)
		case !mixesMajors && now.Major != was.Major:
			return fmt.Errorf("%s minor version: %w", wrong, errNotRolled)
		case !mixesMajors && now.Minor <= was.Minor:
			return fmt.Errorf("%s minor version", wrong)
		}
	}
	return nil
}

func judgeCompatibility(of []sdk.Member, now []engine.Version) error {
	i := slices.IndexFunc(now, func(e engine.Version) bool { return e.Compatibility != e.Series() || e.Target != "" })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("%s runs %s with feature compatibility %s, so it would not start on the next major version "+
		"(if the operator raises it only when asked, give the profile %q)", of[i].Pod, now[i].Series(), now[i].Compatibility, sdk.OpRaiseCompatibility)
}
