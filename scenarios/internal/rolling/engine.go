package rolling

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// version is what one member says of its versions.
type version struct {
	major, minor int
	// compatibility is its feature compatibility version, and target the one that it is changing to, if any.
	compatibility, target string
}

func (e version) series() string { return fmt.Sprintf("%d.%d", e.major, e.minor) }

func (r run) upgradeEngine(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeImage, checkUpgraded, checkCompatibility) {
		return true
	}
	if r.Args.Image == "" {
		r.Abandon(ctx, fmt.Errorf("%w: the profile has no images.%s", errors.ErrUnsupported, evidence.RoleOlderDatabase), checkUpgraded, checkCompatibility)
		return true
	}
	var before, after []version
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
		return fmt.Sprintf("from %s to %s: %s", before[0].series(), after[0].series(), observed),
			errors.Join(judgeUpgrade(before, after), engines.Of(r.DB).EveryTypeIntact(ctx))
	}) {
		r.Abandon(ctx, errors.New("the upgrade did not pass"), checkCompatibility)
		return false
	}
	return r.Judge(ctx, checkCompatibility, func() (string, error) {
		series := after[0].series()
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
		return fmt.Sprintf("it went from %s to %s on every member", before[0].compatibility, series), r.Settle(ctx)
	})
}

func versionsOf(ctx context.Context, db *sdk.Database) ([]version, error) {
	all := make([]version, len(db.Members))
	return all, db.OnEachMember(ctx, db.Admin, func(i int, c *mongo.Client) error {
		var build struct {
			Version [4]int `bson:"versionArray"`
		}
		var parameters struct {
			Setting struct {
				Version string `bson:"version"`
				Target  string `bson:"targetVersion"`
			} `bson:"featureCompatibilityVersion"`
		}
		admin := c.Database("admin")
		err := errors.Join(
			admin.RunCommand(ctx, mongoclient.Command("buildInfo")).Decode(&build),
			admin.RunCommand(ctx, append(mongoclient.Command("getParameter"), bson.E{Key: "featureCompatibilityVersion", Value: 1})).Decode(&parameters),
		)
		all[i] = version{build.Version[0], build.Version[1], parameters.Setting.Version, parameters.Setting.Target}
		return err
	})
}

// judgeUpgrade is given members that have the new image. If that is no newer, the profile is at fault.
func judgeUpgrade(before, after []version) error {
	for i, now := range after {
		if now.major <= before[i].major {
			return fmt.Errorf("a member went from %s to %s, so images.%s is not an older major version", before[i].series(), now.series(), evidence.RoleOlderDatabase)
		}
	}
	return nil
}

func judgeCompatibility(of []sdk.Member, now []version) error {
	i := slices.IndexFunc(now, func(e version) bool { return e.compatibility != e.series() || e.target != "" })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("%s runs %s with feature compatibility %s, so it would not start on the next major version "+
		"(if the operator raises it only when asked, give the profile %q)", of[i].Pod, now[i].series(), now[i].compatibility, sdk.OpRaiseCompatibility)
}
