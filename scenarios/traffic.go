package scenarios

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb/workload"
)

// electionPatience is several times what an election takes with MongoDB's default timeouts.
const electionPatience = 60 * time.Second

// clientInterval is short enough to time an outage. Every operation, a linearizable read too, costs
// each of up to seven members a write.
const clientInterval = 400 * time.Millisecond

var historyChecks = []string{check.NoLostWritesID, check.LinearizableID, check.EnoughTrafficID}

// trial is a database under traffic, with the means to hurt it.
type trial struct {
	*T
	args    Args
	db      *Database
	primary Member
	clients *workload.Workload
	faults  Faults
}

// underTraffic creates a database, keeps clients at work on it while story runs, and
// then judges their history, however the story ended.
func underTraffic(ctx context.Context, t *T, members int, story func(context.Context, *trial)) error {
	t.Step("create the database")
	tr := &trial{T: t, args: Args{Name: "db", Members: members, DeleteVolumes: true}}
	var healthy bool
	if tr.db, healthy = createHealthy(ctx, t, tr.args); !healthy {
		return nil
	}
	var err error
	if tr.clients, err = workload.Start(ctx, workload.Config{
		Options: tr.db.Options(tr.db.Application), Database: tr.db.Name, Interval: clientInterval,
	}); err != nil {
		return err
	}
	defer tr.clients.Close()
	tr.faults = t.Faults(ctx)
	defer tr.faults.Close() // For a panic; the usual way out reports the error.

	const served = "clients are served"
	if t.Check(ctx, "members.healthy", served, func() (string, error) { return served, tr.settle(ctx) }) {
		story(ctx, tr)
	}

	t.Step("judge the history")
	return errors.Join(tr.faults.Close(), tr.judgeHistory(ctx))
}

func (tr *trial) judgeHistory(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// After a shrink that went wrong, only the members that were to stay can be expected to answer.
	final := tr.db.Hosts()[:min(len(tr.db.Members), tr.args.Members)]
	history := tr.clients.Finish(reading, final, tr.recordedFaults()...)
	for _, c := range check.JudgeHistory(history) {
		tr.Record(ctx, c)
	}
	for _, m := range check.HistoryFigures(history) {
		tr.Measure(m.Name, m.Value, m.Unit)
	}
	var file bytes.Buffer
	if err := check.WriteHistory(&file, history); err != nil {
		return err
	}
	return tr.Save(check.HistoryFile, file.Bytes())
}

func (r *Recorder) recordedFaults() []evidence.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.result.Faults)
}

// settle waits until the database has exactly the members asked for, all healthy, and clients are
// served. It refreshes db and primary.
func (tr *trial) settle(ctx context.Context) error {
	db, err := tr.awaitMembers(ctx)
	if err != nil {
		return err
	}
	primary, err := db.awaitHealthy(ctx, electionPatience)
	if err != nil {
		return err
	}
	if err := stallAfter(ctx, "clients to be served", electionPatience, tr.clients.AwaitConfirmed); err != nil {
		return err
	}
	// A member can answer before its pod's status names the container that a fault would need.
	return Await(ctx, "every member's container to be reported", patience, func(ctx context.Context) (err error) {
		if db, err = tr.Database(ctx, tr.args); err != nil {
			return err
		}
		if i := slices.IndexFunc(db.Members, func(m Member) bool { return m.ContainerID == "" }); i >= 0 {
			return fmt.Errorf("pod %s has none", db.Members[i].Pod)
		}
		i := slices.Index(db.Hosts(), primary.Host)
		if i < 0 {
			return fmt.Errorf("the primary %s is no longer among them", primary.Host)
		}
		tr.db, tr.primary = db, db.Members[i]
		return nil
	})
}

// awaitMembers waits for as many pods as were asked for, where the profile finds them by looking.
func (tr *trial) awaitMembers(ctx context.Context) (db *Database, err error) {
	stalled := Await(ctx, "the members' pods", electionPatience, func(context.Context) error {
		if db, err = tr.Database(ctx, tr.args); errors.As(err, new(*Miscount)) {
			return err
		}
		return nil
	})
	if stalled != nil {
		return nil, stalled
	}
	return db, err
}

// usable says whether the story can go on after a check that did not pass. If not, it records why.
func (tr *trial) usable(ctx context.Context) bool {
	err := tr.settle(ctx)
	if err != nil {
		tr.Problem(fmt.Errorf("the scenario could not go on, since the database did not become healthy with %d members: %w", tr.args.Members, err))
	}
	return err == nil
}

// verify settles, and then requires every member to vote and to hold all confirmed data.
func (tr *trial) verify(ctx context.Context) (observed string, err error) {
	if err := tr.settle(ctx); err != nil {
		return "", err
	}
	if err := tr.db.allVote(ctx, tr.primary); err != nil {
		return "", err
	}
	writes, err := tr.holdAllConfirmed(ctx, tr.db.Hosts()...)
	return fmt.Sprintf("%d voting members, with %s as primary, each hold all %d confirmed writes", len(tr.db.Members), tr.primary.Pod, writes), err
}

func (tr *trial) secondaries() []Member {
	return slices.DeleteFunc(slices.Clone(tr.db.Members), func(m Member) bool { return m == tr.primary })
}

// stillPrimary is for the moment after a fault has struck. Had there been an election while the fault
// was being prepared, another primary or a not-primary error would say nothing about the fault.
func (tr *trial) stillPrimary() error {
	return judgeLastPrimary(tr.clients.History(), tr.primary)
}

func judgeLastPrimary(h check.History, primary Member) error {
	if reigns := check.Primaries(h); len(reigns) == 0 || reigns[len(reigns)-1].Member != primary.Host {
		return fmt.Errorf("%s was no longer the primary when the fault struck: it did not confirm the last write", primary.Pod)
	}
	return nil
}

// awaitNewPrimary returns the host of another member than the primary once it has confirmed a write.
func (tr *trial) awaitNewPrimary(ctx context.Context) (host string, err error) {
	err = stallAfter(ctx, "another member than "+tr.primary.Pod+" to take majority writes", electionPatience, func(ctx context.Context) error {
		host, err = tr.clients.AwaitWriteElsewhere(ctx, tr.primary.Host)
		return err
	})
	return host, err
}

// holdAllConfirmed returns how many writes are confirmed so far, and a Violation if a host lacks any.
func (tr *trial) holdAllConfirmed(ctx context.Context, hosts ...string) (int, error) {
	confirmed := tr.clients.History().Confirmed(check.OpWrite)
	since := time.Now()
	// It takes a majority write, and then new connections to as many as seven members.
	reading, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	states := tr.clients.ReadMembers(reading, hosts)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return len(confirmed), judgeData(confirmed, states, since)
}

func judgeData(confirmed []check.Operation, states []check.MemberState, since time.Time) error {
	var lost, unread []string
	for _, state := range states {
		if state.Error != "" {
			unread = append(unread, state.Member+": "+state.Error)
		} else if missing := check.LostWrites(confirmed, state); missing != "" {
			lost = append(lost, missing)
		}
	}
	switch {
	case len(lost) > 0:
		return Violation("%s", strings.Join(lost, "; "))
	case len(unread) > 0:
		return &Stall{For: "the members to catch up", Last: strings.Join(unread, "; "), Since: since, Waited: time.Since(since)}
	case len(confirmed) == 0:
		return errors.New("no write was confirmed, so there is no data to look for")
	}
	return nil
}
