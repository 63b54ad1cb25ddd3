// Package traffic keeps clients reading and writing while a scenario scales a database or injects faults.
package traffic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// ElectionPatience is several times what an election takes with MongoDB's default timeouts.
const ElectionPatience = 60 * time.Second

// clientInterval is short enough to time an outage. Every operation, a linearizable read too, costs
// each of up to seven members a write.
const clientInterval = 400 * time.Millisecond

// Session is a database under traffic, with the means to hurt it.
type Session struct {
	*sdk.T
	Args    sdk.Args
	DB      *sdk.Database
	Primary sdk.Member
	Clients *workload.Workload
	Faults  sdk.Faults
	// Saved is the whole history, once Serve has returned.
	Saved check.History

	// lostAtFailover is how many writes the last look at the members' data excused.
	lostAtFailover int
	// replicated is the history's field of that name.
	replicated []time.Duration
}

// Server returns the engine for the database as last seen.
func (tr *Session) Server() engine.Engine { return engines.Of(tr.DB) }

// Run creates a database, keeps clients at work on it while act runs, and
// then judges their history, however act ended.
func Run(ctx context.Context, t *sdk.T, members int, act func(context.Context, *Session)) error {
	return RunWith(ctx, t, sdk.Args{Name: "db", Members: members, DeleteVolumes: true}, act)
}

// RunWith is Run for a database that is created with args.
func RunWith(ctx context.Context, t *sdk.T, args sdk.Args, act func(context.Context, *Session)) error {
	t.Step("create the database")
	tr := &Session{T: t, Args: args}
	var healthy bool
	if tr.DB, healthy = steps.CreateHealthy(ctx, t, tr.Args); !healthy {
		return nil
	}
	return tr.Serve(ctx, func() {
		if t.Judge(ctx, steps.MembersHealthy, func() (string, error) { return "clients are served", tr.begin(ctx) }) {
			act(ctx, tr)
		}
	})
}

// begin leaves, under an asynchronous promise, some writes that no failover has a reason to lose.
func (tr *Session) begin(ctx context.Context) error {
	if err := tr.Settle(ctx); err != nil || !steps.Promise(tr.T).IsAsynchronous() {
		return err
	}
	_, err := tr.HoldAllConfirmed(ctx, tr.DB.Hosts()...)
	return err
}

// Serve is Run for a session that has its T, its Args and a healthy DB.
func (tr *Session) Serve(ctx context.Context, act func()) (err error) {
	if err := tr.Server().Attributable(ctx); err != nil {
		return err
	}
	if tr.Clients, err = workload.Start(ctx, tr.Server(), workload.Config{Interval: clientInterval, Promise: steps.Promise(tr.T)}); err != nil {
		return err
	}
	defer tr.Clients.Close()
	tr.Faults = tr.T.Faults(ctx)
	defer tr.Faults.Close() // For a panic; the usual way out reports the error.

	act()

	tr.Step("judge the history")
	return errors.Join(tr.Faults.Close(), tr.judgeHistory(ctx))
}

func (tr *Session) judgeHistory(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	// After a shrink that went wrong, only the members that were to stay can be expected to answer.
	final := tr.DB.Hosts()[:min(len(tr.DB.Members), tr.Args.Members)]
	history := tr.Clients.Finish(reading, final, tr.InjectedFaults()...)
	history.Replicated = tr.replicated
	for _, c := range check.JudgeHistory(history) {
		tr.Record(ctx, c)
	}
	for _, m := range check.HistoryFigures(history) {
		tr.Measure(m.Name, m.Value, m.Unit)
	}
	tr.Saved = history
	var file bytes.Buffer
	if err := check.WriteHistory(&file, history); err != nil {
		return err
	}
	return tr.Save(check.HistoryFile, file.Bytes())
}

// Settle waits until the database has exactly the members asked for, all healthy, and clients are
// served. It refreshes db and primary.
func (tr *Session) Settle(ctx context.Context) error {
	db, err := tr.awaitMembers(ctx)
	if err != nil {
		return err
	}
	primary, err := engines.Of(db).AwaitHealthy(ctx, tr.Server().FailoverPatience())
	if err != nil {
		return err
	}
	if err := sdk.AwaitEvent(ctx, "clients to be served", ElectionPatience, tr.Clients.AwaitConfirmed); err != nil {
		return err
	}
	// A member can answer before its pod's status names the container that a fault would need.
	return sdk.Await(ctx, "every member's container to be reported", sdk.Patience, func(ctx context.Context) (err error) {
		if db, err = tr.Database(ctx, tr.Args); err != nil {
			return err
		}
		if i := slices.IndexFunc(db.Members, func(m sdk.Member) bool { return m.ContainerID == "" }); i >= 0 {
			return fmt.Errorf("pod %s has none", db.Members[i].Pod)
		}
		i := slices.Index(db.Hosts(), primary.Host)
		if i < 0 {
			return fmt.Errorf("the primary %s is no longer among them", primary.Host)
		}
		tr.DB, tr.Primary = db, db.Members[i]
		return nil
	})
}

// awaitMembers waits for as many pods as were asked for, where the profile finds them by looking.
func (tr *Session) awaitMembers(ctx context.Context) (db *sdk.Database, err error) {
	stalled := sdk.Await(ctx, "the members' pods", tr.Server().FailoverPatience(), func(context.Context) error {
		if db, err = tr.Database(ctx, tr.Args); errors.As(err, new(*sdk.Miscount)) {
			return err
		}
		return nil
	})
	if stalled != nil {
		return nil, stalled
	}
	return db, err
}

// Usable says whether the scenario can go on after a check that did not pass. If not, it records why.
func (tr *Session) Usable(ctx context.Context) bool {
	err := tr.Settle(ctx)
	if err != nil && ctx.Err() != nil {
		tr.Problem(fmt.Errorf("the scenario was cut short: %w", context.Cause(ctx)))
	} else if err != nil {
		tr.Problem(fmt.Errorf("%s with %d members: %w", catalog.Unusable, tr.Args.Members, err))
	}
	return err == nil
}

// Verify settles, and then requires every member to vote, where members do, and to hold all confirmed data.
func (tr *Session) Verify(ctx context.Context) (observed string, err error) {
	if err := tr.Settle(ctx); err != nil {
		return "", err
	}
	members := "members"
	if voting := tr.Server().Voting(); voting != nil {
		if err := voting.AwaitAllVote(ctx, tr.Primary); err != nil {
			return "", err
		}
		members = "voting members"
	}
	writes, err := tr.HoldAllConfirmed(ctx, tr.DB.Hosts()...)
	return fmt.Sprintf("%d %s, with %s as primary, each hold all %d confirmed writes%s", len(tr.DB.Members), members, tr.Primary.Pod, writes, tr.LossNote()), err
}

// Secondaries returns all members but the primary.
func (tr *Session) Secondaries() []sdk.Member {
	return slices.DeleteFunc(slices.Clone(tr.DB.Members), func(m sdk.Member) bool { return m == tr.Primary })
}

// StillPrimary is for the moment after a fault has struck. Had there been an election while the fault
// was being prepared, another primary or a not-primary error would say nothing about the fault.
func (tr *Session) StillPrimary() error {
	return judgeLastPrimary(tr.Clients.History(), tr.Primary)
}

func judgeLastPrimary(h check.History, primary sdk.Member) error {
	if terms := check.Primaries(h); len(terms) == 0 || terms[len(terms)-1].Member != primary.Host {
		return fmt.Errorf("%s was no longer the primary when the fault struck: it did not confirm the last write", primary.Pod)
	}
	return nil
}

// AwaitNewPrimary returns the host of another member than the primary once it has confirmed a write.
func (tr *Session) AwaitNewPrimary(ctx context.Context) (host string, err error) {
	return tr.awaitWriter(ctx, tr.Primary.Host)
}

func (tr *Session) awaitWriter(ctx context.Context, other string) (host string, err error) {
	err = sdk.AwaitEvent(ctx, "another member than "+tr.Primary.Pod+" to confirm writes", tr.Server().FailoverPatience(), func(ctx context.Context) error {
		host, err = tr.Clients.AwaitWriteElsewhere(ctx, other)
		return err
	})
	return host, err
}
