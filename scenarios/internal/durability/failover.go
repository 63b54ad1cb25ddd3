package durability

import (
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/sdk"
)

// losses counts the confirmed writes that the scenario's failovers have lost, in all its databases.
type losses struct {
	promise evidence.Promise
	count   int
}

// reign is a primary and its term.
type reign struct {
	host string
	term int64
}

// see notes a healthy database's primary. One that has only a new name keeps its term, and one that is
// promoted again after a restart is one term on. Neither has failed over.
func (l *ledger) see(now reign) {
	was := l.reign
	if was != (reign{}) && (now.term > was.term+1 || now.term > was.term && now.host != was.host) {
		l.failedOver = true
	}
	l.reign = now
}

// excuses says whether the promise covers lost writes. If it might seem to, why ends a sentence with the reason that it does not.
func (l *ledger) excuses(lost []int64) (why string, excused bool) {
	switch {
	case !l.losses.promise.IsAsynchronous():
		return "", false
	case !l.failedOver:
		return ", with no failover to explain it", false
	case lost[0] <= l.replicated:
		return ", though every member had some of them before the failover", false
	}
	return "", true
}

// writeOff is given what each member lacks and a failover may have lost. It counts that once, and expects it no more.
func (l *ledger) writeOff(members []sdk.Member, lost [][]int64) error {
	gone := lost[0]
	if i := slices.IndexFunc(lost, func(its []int64) bool { return !slices.Equal(its, gone) }); i >= 0 {
		return sdk.Violation("after the failover the members differ: %s lacks %d confirmed writes, and %s lacks %d that are not the same",
			members[0].Pod, len(gone), members[i].Pod, len(lost[i]))
	}
	l.confirmed = slices.DeleteFunc(l.confirmed, func(id int64) bool { return slices.Contains(gone, id) })
	l.replicated, l.failedOver = l.last, false
	if l.losses.count += len(gone); len(gone) > 0 && l.losses.count > l.losses.promise.MaxLostWrites {
		return sdk.Violation("a failover lost %d confirmed writes, from number %d to %d, which makes %d in this scenario, and the limit is %d",
			len(gone), gone[0], gone[len(gone)-1], l.losses.count, l.losses.promise.MaxLostWrites)
	}
	return nil
}
