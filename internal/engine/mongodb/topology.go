package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// AwaitHealthy waits until the members agree.
func (e Engine) AwaitHealthy(ctx context.Context, within time.Duration) (sdk.Member, error) {
	return e.db.AwaitHealthyWithin(ctx, within)
}

// Standing says hello.
func (e Engine) Standing(ctx context.Context, m sdk.Member, ip string) (engine.Standing, error) {
	_, port, _ := net.SplitHostPort(m.Host)
	address := net.JoinHostPort(ip, cmp.Or(port, "27017"))
	config := mongoclient.TLSConfig(nil, e.db.CertificateOf(e.db.Application))
	config.InsecureSkipVerify = true
	hello, err := mongoclient.SayHello(ctx, options.Client().SetDialer(e.db.Dialer).SetTLSConfig(config).SetHosts([]string{address}).SetDirect(true))
	if engine.NotListening(err, address) {
		err = nil
	}
	return engine.Standing{Serves: hello.Primary || hello.Secondary, Voters: len(hello.Electable)}, err
}

// AwaitMissed waits until the primary calls a secondary unreachable.
func (e Engine) AwaitMissed(ctx context.Context, primary, replica sdk.Member, within time.Duration) error {
	return e.awaitOn(ctx, primary, primary.Pod+" to miss "+replica.Pod, within, func(ctx context.Context, admin *mongo.Database) error {
		var view mongoclient.MemberView
		if err := admin.RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Decode(&view); err != nil {
			return err
		}
		if slices.Contains(view.Members, mongoclient.MemberState{Host: replica.Host, State: "SECONDARY"}) {
			return errors.New("it is still listed as a secondary")
		}
		return nil
	})
}

func (e Engine) awaitOn(ctx context.Context, m sdk.Member, what string, within time.Duration, try func(context.Context, *mongo.Database) error) error {
	return mongoclient.WithClient(ctx, e.db.Direct(m, e.db.Admin), func(c *mongo.Client) error {
		return sdk.Await(ctx, what, within, func(ctx context.Context) error { return try(ctx, c.Database("admin")) })
	})
}

// FailoverPatience is for MongoDB's default timeouts.
func (Engine) FailoverPatience() time.Duration { return time.Minute }

// Voting is the engine itself.
func (e Engine) Voting() engine.Voting { return e }

// Elect asks again and again, since a candidate that is one write behind loses.
func (e Engine) Elect(ctx context.Context, m sdk.Member) error {
	return e.awaitOn(ctx, m, "its election", sdk.Patience/2, func(ctx context.Context, admin *mongo.Database) error {
		return admin.RunCommand(ctx, mongoclient.Command("replSetStepUp")).Err()
	})
}

// OpenVotes returns a client of one member.
func (e Engine) OpenVotes(m sdk.Member) (engine.VoteReader, error) {
	client, err := mongo.Connect(e.db.Direct(m, e.db.Admin))
	if err != nil {
		return nil, err
	}
	return voteReader{client.Database("admin")}, nil
}

type voteReader struct{ admin *mongo.Database }

// setConfig is a replica set's configuration, as one member holds it.
type setConfig struct {
	Term    int64       `bson:"term"`
	Version int64       `bson:"version"`
	Members []setMember `bson:"members"`
}

type setMember struct {
	Host  string `bson:"host"`
	Votes int    `bson:"votes"`
}

func (c setConfig) votes() engine.Votes {
	votes := engine.Votes{Term: c.Term, Version: c.Version}
	for _, m := range c.Members {
		if m.Votes > 0 {
			votes.Voters = append(votes.Voters, m.Host)
		}
	}
	return votes
}

func (r voteReader) Read(ctx context.Context) (engine.Votes, error) {
	var answer struct {
		Config setConfig `bson:"config"`
	}
	err := r.admin.RunCommand(ctx, mongoclient.Command("replSetGetConfig")).Decode(&answer)
	return answer.Config.votes(), err
}

func (r voteReader) Close() { disconnect(r.admin.Client()) }

// AwaitAllVote asks the primary.
func (e Engine) AwaitAllVote(ctx context.Context, primary sdk.Member) error {
	return e.awaitOn(ctx, primary, "every member's vote to count", sdk.Patience, func(ctx context.Context, admin *mongo.Database) error {
		votes, err := voteReader{admin}.Read(ctx)
		if err != nil {
			return err
		}
		var status struct {
			Counted int `bson:"votingMembersCount"`
		}
		if err := admin.RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Decode(&status); err != nil {
			return err
		}
		return judgeVoters(e.db.Hosts(), votes.Voters, status.Counted)
	})
}

// judgeVoters also needs the number of votes that MongoDB counts, because the configuration shows a
// new member's vote while that is still withheld.
func judgeVoters(hosts, voters []string, counted int) error {
	if !slices.Equal(slices.Sorted(slices.Values(voters)), slices.Sorted(slices.Values(hosts))) {
		return sdk.Violation("the voters are %v, not %v", voters, hosts)
	}
	if counted != len(hosts) {
		return fmt.Errorf("MongoDB counts %d votes, not %d", counted, len(hosts))
	}
	return nil
}
