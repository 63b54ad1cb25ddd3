package traffic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/sdk"
)

// SetConfig is a replica set's configuration, as one member holds it.
type SetConfig struct {
	Term    int64       `bson:"term"`
	Version int64       `bson:"version"`
	Members []setMember `bson:"members"`
}

type setMember struct {
	Host  string `bson:"host"`
	Votes int    `bson:"votes"`
}

func readConfig(ctx context.Context, c *mongo.Client) (SetConfig, error) {
	var answer struct {
		Config SetConfig `bson:"config"`
	}
	err := c.Database("admin").RunCommand(ctx, mongodb.Command("replSetGetConfig")).Decode(&answer)
	return answer.Config, err
}

// ConfigOf returns the configuration that a member holds.
func ConfigOf(ctx context.Context, db *sdk.Database, m sdk.Member) (config SetConfig, err error) {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	err = mongodb.WithClient(ctx, db.Direct(m, db.Admin), func(c *mongo.Client) error {
		config, err = readConfig(ctx, c)
		return err
	})
	return config, err
}

// Voters returns the hosts that have a vote.
func (c SetConfig) Voters() []string {
	var hosts []string
	for _, m := range c.Members {
		if m.Votes > 0 {
			hosts = append(hosts, m.Host)
		}
	}
	return hosts
}

func allVote(ctx context.Context, db *sdk.Database, primary sdk.Member) error {
	return mongodb.WithClient(ctx, db.Direct(primary, db.Admin), func(c *mongo.Client) error {
		return sdk.Await(ctx, "every member's vote to count", sdk.Patience, func(ctx context.Context) error {
			config, err := readConfig(ctx, c)
			if err != nil {
				return err
			}
			var status struct {
				Counted int `bson:"votingMembersCount"`
			}
			if err := c.Database("admin").RunCommand(ctx, mongodb.Command("replSetGetStatus")).Decode(&status); err != nil {
				return err
			}
			return judgeVoters(db.Hosts(), config, status.Counted)
		})
	})
}

// judgeVoters also needs the number of votes that MongoDB counts, because the configuration shows a
// new member's vote while that is still withheld.
func judgeVoters(hosts []string, config SetConfig, counted int) error {
	if voters := config.Voters(); !slices.Equal(slices.Sorted(slices.Values(voters)), slices.Sorted(slices.Values(hosts))) {
		return sdk.Violation("the voters are %v, not %v", voters, hosts)
	}
	if counted != len(hosts) {
		return fmt.Errorf("MongoDB counts %d votes, not %d", counted, len(hosts))
	}
	return nil
}

// judgeDeparture is given the configurations that the staying members held after a pod was seen
// terminating. A removal that a majority has committed has reached at least one of them, so a member
// that merely lags brings no blame.
func judgeDeparture(m sdk.Member, configs []SetConfig) error {
	if len(configs) == 0 {
		return fmt.Errorf("no member was asked about %s", m.Pod)
	}
	newest := slices.MaxFunc(configs, func(a, b SetConfig) int {
		// A forced reconfiguration has no term, and then the version alone decides.
		if a.Term > 0 && b.Term > 0 && a.Term != b.Term {
			return cmp.Compare(a.Term, b.Term)
		}
		return cmp.Compare(a.Version, b.Version)
	})
	if voters := newest.Voters(); slices.Contains(voters, m.Host) {
		return sdk.Violation("pod %s was terminating while still one of %d voters in version %d of the configuration, the newest on the %d members that stay",
			m.Pod, len(voters), newest.Version, len(configs))
	}
	return nil
}
