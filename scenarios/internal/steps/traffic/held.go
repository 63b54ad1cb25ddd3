package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/sdk"
)

// HoldAllConfirmed returns how many writes are confirmed so far, and a Violation if a host lacks any
// that the promise does not excuse.
func (tr *Session) HoldAllConfirmed(ctx context.Context, hosts ...string) (int, error) {
	confirmed := tr.Clients.History().Confirmed(check.OpWrite)
	return len(confirmed), tr.Hold(ctx, confirmed, hosts...)
}

// LossNote is the end of a sentence that says that members hold the writes. It is empty unless the last Hold excused some.
func (tr *Session) LossNote() string {
	if tr.lostAtFailover == 0 {
		return ""
	}
	return fmt.Sprintf(" but the %d that failovers lost", tr.lostAtFailover)
}

// Hold returns a Violation if a host lacks any of the writes. Under an asynchronous promise it excuses
// those that failovers lost, up to the limit. Only during a fault may it be given fewer hosts than all.
func (tr *Session) Hold(ctx context.Context, writes []check.Operation, hosts ...string) (err error) {
	// The members are sure to have caught up only with what was confirmed before they are read.
	since, history := time.Now(), tr.Clients.History(tr.InjectedFaults()...)
	now, all := since.Sub(history.Started), len(hosts) == len(tr.DB.Members)
	if history.Replicated = tr.replicated; !all {
		// A fault is recorded only once it has been healed.
		history.Faults = append(history.Faults, check.FaultWindow{Start: slices.Max(append([]time.Duration{0}, tr.replicated...)), End: now})
	}
	// It takes a majority write, and then new connections to as many as seven members.
	reading, cancel := context.WithTimeout(ctx, 3*sdk.Patience)
	defer cancel()
	history.Final = tr.Clients.ReadMembers(reading, hosts)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if tr.lostAtFailover, err = judgePromised(writes, history, since); err == nil && all {
		tr.replicated = append(tr.replicated, now)
	}
	return err
}

// judgePromised also returns how many of the writes it excused.
func judgePromised(writes []check.Operation, h check.History, since time.Time) (int, error) {
	lost := h.LostAtFailover()
	if len(lost) > h.Promise.MaxLostWrites {
		return 0, sdk.Violation("%s", check.DescribeLoss(lost, h.Promise))
	}
	kept := slices.DeleteFunc(slices.Clone(writes), func(write check.Operation) bool {
		return slices.ContainsFunc(lost, func(op check.Operation) bool { return op.Value == write.Value })
	})
	return len(writes) - len(kept), judgeData(kept, h.Final, since)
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
		return sdk.Violation("%s", strings.Join(lost, "; "))
	case len(unread) > 0:
		return &sdk.Stall{For: "the members to catch up", Last: strings.Join(unread, "; "), Since: since, Waited: time.Since(since)}
	case len(confirmed) == 0:
		return errors.New("no write was confirmed, so there is no data to look for")
	}
	return nil
}
