package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// memberView is the replica set as one member sees it.
type memberView struct {
	Members []memberState `bson:"members"`
}

type memberState struct {
	Host  string `bson:"name"`
	State string `bson:"stateStr"`
}

// createHealthy creates a database and records members.healthy.
func createHealthy(ctx context.Context, t *T, args Args) (db *Database, healthy bool) {
	expected := fmt.Sprintf("exactly %d members, with one primary that all agree on", args.Members)
	healthy = t.Check(ctx, "members.healthy", expected, func() (_ string, err error) {
		if err = t.Do(ctx, OpCreate, args); err == nil {
			db, err = awaitDatabase(ctx, t, args)
		}
		if err != nil {
			return "", err
		}
		primary, err := db.AwaitHealthy(ctx)
		return fmt.Sprintf("every member lists %v, with %s as primary", db.Hosts(), primary.Pod), err
	})
	return db, healthy
}

// awaitDatabase allows for an operator that writes its Secrets, or makes its accounts, after it has said
// that it is done. One that stays away may be misnamed in the profile, so running out is no stall.
func awaitDatabase(ctx context.Context, f Fixture, args Args) (db *Database, err error) {
	_ = Await(ctx, "the database's Secrets and accounts", patience, func(bounded context.Context) error {
		if db, err = f.Database(ctx, args); errors.Is(err, errors.ErrUnsupported) {
			return nil
		} else if err != nil {
			return err
		}
		return db.accountsMade(bounded)
	})
	return db, err
}

// accountsMade returns an error only for a refused login. Any other is for the checks to report.
func (db *Database) accountsMade(ctx context.Context) error {
	if len(db.Members) == 0 {
		return nil
	}
	return db.eachMember(func(_ int, m Member) error {
		for _, account := range []options.Credential{db.Admin, db.Application} {
			if err := attempt(ctx, db.Direct(m, account), db.Name, ping); loginRefused(err) {
				return fmt.Errorf("the account %s: %w", account.Username, err)
			}
		}
		return nil
	})
}

// AwaitHealthy waits until every member lists exactly the expected members, all of them up, and the
// same primary, which it returns. Members hear of each other only by heartbeats, hence the wait.
func (db *Database) AwaitHealthy(ctx context.Context) (primary Member, err error) {
	return db.awaitHealthy(ctx, patience)
}

func (db *Database) awaitHealthy(ctx context.Context, within time.Duration) (primary Member, err error) {
	clients := make([]*mongo.Client, len(db.Members))
	for i, m := range db.Members {
		if clients[i], err = mongo.Connect(db.Direct(m, db.Admin)); err != nil {
			return Member{}, err
		}
		defer disconnect(ctx, clients[i])
	}
	err = Await(ctx, "the members to agree", within, func(ctx context.Context) error {
		views := make([]memberView, len(db.Members))
		err := db.eachMember(func(i int, _ Member) error {
			return clients[i].Database("admin").RunCommand(ctx, command("replSetGetStatus")).Decode(&views[i])
		})
		if err != nil {
			return err
		}
		i, err := agreedPrimary(db.Hosts(), views)
		primary = db.Members[i]
		return err
	})
	return primary, err
}

// agreedPrimary returns the index of the primary, given each host's view in the same order.
func agreedPrimary(hosts []string, views []memberView) (int, error) {
	agreed := ""
	for i, view := range views {
		primary, err := view.primaryAmong(hosts)
		if err != nil {
			return 0, fmt.Errorf("%s sees %w", hosts[i], err)
		}
		if i > 0 && primary != agreed {
			return 0, fmt.Errorf("%s sees %s as primary, but %s sees %s", hosts[0], agreed, hosts[i], primary)
		}
		agreed = primary
	}
	if agreed == "" {
		return 0, errors.New("no member was asked")
	}
	return slices.Index(hosts, agreed), nil
}

func (v memberView) primaryAmong(hosts []string) (string, error) {
	var listed, primaries []string
	for _, m := range v.Members {
		listed = append(listed, m.Host)
		switch m.State {
		case "PRIMARY":
			primaries = append(primaries, m.Host)
		case "SECONDARY":
		default:
			return "", fmt.Errorf("%s in state %s", m.Host, m.State)
		}
	}
	slices.Sort(listed)
	if !slices.Equal(listed, slices.Sorted(slices.Values(hosts))) {
		return "", fmt.Errorf("the members %v, not %v", listed, hosts)
	}
	if len(primaries) != 1 {
		return "", fmt.Errorf("%d primaries", len(primaries))
	}
	return primaries[0], nil
}

func command(name string) bson.D { return bson.D{{Key: name, Value: 1}} }

func checkReplicasRefuseWrites(ctx context.Context, t *T, db *Database) {
	t.Check(ctx, "replica.write-refused", "each secondary refuses a write with NotWritablePrimary, and the primary takes it", func() (string, error) {
		primary, err := db.AwaitHealthy(ctx)
		if err != nil {
			return "", err
		}
		results := make([]error, len(db.Members))
		if err := db.onEachMember(ctx, db.Application, func(i int, c *mongo.Client) error {
			_, results[i] = c.Database(db.Name).Collection("direct").InsertOne(ctx, bson.D{{Key: "member", Value: i}})
			return nil
		}); err != nil {
			return "", err
		}
		return fmt.Sprintf("%d secondaries answered NotWritablePrimary; %s took the write", len(db.Members)-1, primary.Pod),
			judgeDirectWrites(db.Members, primary, results)
	})
}

// judgeDirectWrites asks for the control first: if the primary refused, an election took place, and
// another member was right to accept.
func judgeDirectWrites(members []Member, primary Member, results []error) error {
	if err := results[slices.Index(members, primary)]; err != nil {
		return fmt.Errorf("the control, a write to %s, failed: %w", primary.Pod, err)
	}
	var errs []error
	for i, m := range members {
		if m != primary {
			errs = append(errs, judgeRefusal("a write to the secondary "+m.Pod, results[i], hasCode(codeNotWritablePrimary)))
		}
	}
	return errors.Join(errs...)
}
