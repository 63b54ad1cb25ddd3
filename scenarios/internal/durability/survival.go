package durability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// returnPatience covers a start, a recovery from the journal and a failover, for all members at once.
	returnPatience = 3 * time.Minute
	// blankPatience is how long a member must look empty before it is taken to be.
	blankPatience = 10 * time.Second
)

// testSurvival strikes all members while a client writes, and then looks for the data.
func (d *database) testSurvival(ctx context.Context, c sdk.Check, strike func(context.Context) ([]sdk.Fault, error)) {
	d.Judge(ctx, c, func() (string, error) {
		marks, err := engines.Of(d.db).FileMarks(ctx)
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
		observed += " in the files that it had before"
		excused, err := engines.Of(d.db).KeptFiles(ctx, marks)
		if len(excused) > 0 {
			observed += fmt.Sprintf(", but for %v, a new copy in place of the deposed primary", excused)
		}
		return observed, err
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

// awaitHealthy finds the members anew, and waits until they are healthy. It does not wait for one that is empty.
func (d *database) awaitHealthy(ctx context.Context) error {
	var blank blankness
	return sdk.Await(ctx, "the database to come back", returnPatience, func(ctx context.Context) error {
		db, err := d.Database(ctx, d.args)
		if err != nil {
			return err
		}
		server := engines.Of(db)
		if err := blank.judge(db.EachMember(func(_ int, m sdk.Member) error { return server.Initialized(ctx, m) }), time.Now()); err != nil {
			return err
		}
		// A member can answer before its pod's status names the container that a fault would need.
		if i := slices.IndexFunc(db.Members, func(m sdk.Member) bool { return m.ContainerID == "" }); i >= 0 {
			return fmt.Errorf("pod %s reports no container", db.Members[i].Pod)
		}
		primary, err := server.AwaitHealthy(ctx, sdk.Patience)
		if err != nil {
			return err
		}
		if d.losses.promise.IsAsynchronous() {
			term, err := server.Term(ctx, primary)
			if err != nil {
				return err
			}
			d.ledger.see(reign{primary.Host, term})
		}
		d.db = db
		return nil
	})
}

// blankness is since when some member has looked empty without a break.
type blankness struct{ since time.Time }

func (b *blankness) judge(answers error, now time.Time) error {
	switch {
	case !errors.Is(answers, engine.ErrBlank):
		b.since = time.Time{}
	case b.since.IsZero():
		b.since = now
	case now.Sub(b.since) >= blankPatience:
		return sdk.Violation("data is lost, since a member came back empty: %w", answers)
	}
	return answers
}
