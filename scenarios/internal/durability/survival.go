package durability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// returnPatience covers a start, a recovery from the journal and an election, for all members at once.
	returnPatience = 3 * time.Minute
	// blankPatience is how long a member must look empty before it is taken to be.
	blankPatience = 10 * time.Second
)

// testSurvival strikes all members while a client writes, and then looks for the data.
func (d *database) testSurvival(ctx context.Context, c sdk.Check, strike func(context.Context) ([]sdk.Fault, error)) {
	d.Judge(ctx, c, func() (string, error) {
		starts, err := steps.LastStarts(ctx, d.db)
		if err != nil {
			return "", err
		}
		var faults []sdk.Fault
		d.sound = false
		if err := d.ledger.during(ctx, d.db, func() (err error) {
			if faults, err = strike(ctx); err != nil {
				return err
			}
			return sdk.EachFault(faults, func(f sdk.Fault) error { return f.Confirm(ctx) })
		}); err != nil {
			return "", err
		}
		for _, f := range faults {
			if err := f.Heal(ctx); err != nil {
				return "", fmt.Errorf("the database did not come back: %w", err)
			}
		}
		observed, err := d.verify(ctx)
		if err != nil {
			return "", err
		}
		return observed + " in the files that it had before", steps.KeptOwnData(ctx, d.db, starts)
	})
}

func (d *database) killAll(ctx context.Context) ([]sdk.Fault, error) { return d.KillMembers(ctx, d.db) }

func (d *database) deletePods(ctx context.Context) ([]sdk.Fault, error) {
	faults := make([]sdk.Fault, len(d.db.Members))
	return faults, d.db.EachMember(func(i int, m sdk.Member) (err error) {
		faults[i], err = d.faults.DeletePod(ctx, d.db, m)
		return err
	})
}

// awaitHealthy finds the members anew, and waits until they are a healthy set. It does not wait for one that is empty.
func (d *database) awaitHealthy(ctx context.Context) error {
	var blank blankness
	return sdk.Await(ctx, "the database to come back", returnPatience, func(ctx context.Context) error {
		db, err := d.Database(ctx, d.args)
		if err != nil {
			return err
		}
		if err := blank.judge(db.EachMember(func(_ int, m sdk.Member) error { return inSet(ctx, db, m) }), time.Now()); err != nil {
			return err
		}
		// A member can answer before its pod's status names the container that a fault would need.
		if i := slices.IndexFunc(db.Members, func(m sdk.Member) bool { return m.ContainerID == "" }); i >= 0 {
			return fmt.Errorf("pod %s reports no container", db.Members[i].Pod)
		}
		if _, err := db.AwaitHealthy(ctx); err != nil {
			return err
		}
		d.db = db
		return nil
	})
}

var errBlank = errors.New("it has neither the replica set's configuration nor the accounts")

// inSet returns nil if a member answers as one of a replica set. One that has its data but cannot yet
// resolve its own name denies having a configuration too, but still knows the accounts.
func inSet(ctx context.Context, db *sdk.Database, m sdk.Member) error {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience/3)
	defer cancel()
	var hello struct {
		SetName string `bson:"setName"`
	}
	anonymous := db.Direct(m, db.Admin)
	anonymous.Auth = nil
	if err := mongoclient.Attempt(ctx, anonymous, "admin", func(ctx context.Context, admin *mongo.Database) error {
		return admin.RunCommand(ctx, mongoclient.Command("hello")).Decode(&hello)
	}); err != nil || hello.SetName != "" {
		return err
	}
	if mongoclient.LoginRefused(mongoclient.Attempt(ctx, db.Direct(m, db.Admin), "admin", mongoclient.Ping)) {
		return errBlank
	}
	return errors.New("it is in no replica set")
}

// blankness is since when some member has looked empty without a break.
type blankness struct{ since time.Time }

func (b *blankness) judge(answers error, now time.Time) error {
	switch {
	case !errors.Is(answers, errBlank):
		b.since = time.Time{}
	case b.since.IsZero():
		b.since = now
	case now.Sub(b.since) >= blankPatience:
		return sdk.Violation("data is lost, since a member came back empty: %w", answers)
	}
	return answers
}
