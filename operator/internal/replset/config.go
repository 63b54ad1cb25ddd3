package replset

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// Config is a replica set's configuration. Fields that the operator does not
// manage pass through a change untouched.
type Config struct {
	Name    string         `bson:"_id"`
	Version int64          `bson:"version"`
	Members []ConfigMember `bson:"members"`
	Other   bson.M         `bson:",inline"`
}

// ConfigMember is one member of a Config.
type ConfigMember struct {
	ID      int    `bson:"_id"`
	Address string `bson:"host"`
	Other   bson.M `bson:",inline"`
}

// With returns the next configuration, with host as one more member.
func (c Config) With(host string) Config {
	id := 0
	for _, m := range c.Members {
		id = max(id, m.ID+1)
	}
	c.Members = append(slices.Clone(c.Members), ConfigMember{ID: id, Address: Address(host)})
	c.Version++
	return c
}

// Without returns the next configuration, in which host is no member.
func (c Config) Without(host string) Config {
	c.Members = slices.DeleteFunc(slices.Clone(c.Members), func(m ConfigMember) bool { return m.Address == Address(host) })
	c.Version++
	return c
}

// Has reports whether host is a member.
func (c Config) Has(host string) bool {
	return slices.ContainsFunc(c.Members, func(m ConfigMember) bool { return m.Address == Address(host) })
}

// View is the set as its primary sees it.
type View struct {
	Config Config
	// Committed says that no election can bring an earlier configuration back.
	Committed bool
	// Voting leaves out new members, whose vote MongoDB withholds until they have caught up.
	Voting int
	// Reachable has the addresses of the members that answer the primary's heartbeats.
	Reachable map[string]bool
}

// View asks the member, which must be the primary, about the set.
func (m *Member) View(ctx context.Context) (View, error) {
	var config struct {
		Config    Config `bson:"config"`
		Committed bool   `bson:"commitmentStatus"`
	}
	if err := m.Run(ctx, bson.D{{Key: "replSetGetConfig", Value: 1}, {Key: "commitmentStatus", Value: true}}, &config); err != nil {
		return View{}, err
	}
	var status struct {
		Voting  int `bson:"votingMembersCount"`
		Members []struct {
			Address string  `bson:"name"`
			Health  float64 `bson:"health"`
		} `bson:"members"`
	}
	if err := m.Run(ctx, bson.D{{Key: "replSetGetStatus", Value: 1}}, &status); err != nil {
		return View{}, err
	}
	view := View{Config: config.Config, Committed: config.Committed, Voting: status.Voting, Reachable: map[string]bool{}}
	for _, peer := range status.Members {
		view.Reachable[peer.Address] = peer.Health == 1
	}
	return view, nil
}

// Initiate starts a set whose only member is this one.
func (m *Member) Initiate(ctx context.Context, name string) error {
	return m.withKeyfile(func(c *mongo.Client) error {
		return Run(ctx, c, bson.D{{Key: "replSetInitiate", Value: Config{Name: name}.With(m.endpoint.Host)}}, nil)
	})
}

// Reconfigure installs next through the primary. It never forces: MongoDB refuses
// if the configuration has changed meanwhile, or the last change is not yet safe.
func (m *Member) Reconfigure(ctx context.Context, next Config) error {
	return m.Run(ctx, bson.D{{Key: "replSetReconfig", Value: next}}, nil)
}

// StepDown hands the primary's role to a secondary that has caught up, and fails if none does.
func (m *Member) StepDown(ctx context.Context) error {
	return m.Run(ctx, bson.D{{Key: "replSetStepDown", Value: 10}, {Key: "secondaryCatchUpPeriodSecs", Value: 5}}, nil)
}
