package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"
)

// position is how far a log goes. It is zero for a member without data.
type position struct{ Timeline, Offset int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.Timeline, q.Timeline), cmp.Compare(p.Offset, q.Offset))
}

// winner is empty while votes are missing. The first term needs all, since only one may have retained data.
func (l *lease) winner(members int) (best string) {
	missing := 0
	for i := range members {
		name := fmt.Sprintf("%s-%d", set, i)
		if at, voted := l.election.Votes[name]; !voted {
			missing++
		} else if best == "" || at.compare(l.election.Votes[best]) > 0 {
			best = name
		}
	}
	if missing > min(1, l.Spec.Term) {
		return ""
	}
	return best
}

// deserted says that no other member reaches this one, which must then leave the Lease to them.
func (l *lease) deserted(members int) bool {
	others := 0
	for i := range members {
		if name := fmt.Sprintf("%s-%d", set, i); name != pod && l.election.CutOff[name] {
			others++
		}
	}
	return members > 1 && others == members-1 && l.election.Address == podIP
}

func (m *member) elect(ctx context.Context, l *lease) error {
	m.ready.Store(false)
	m.term = 0
	at, err := m.detach(ctx)
	if err != nil || l.deserted(m.wanted.members) {
		return err
	}
	last, voted := l.election.Votes[pod]
	l.election.Votes[pod] = at
	if l.winner(m.wanted.members) != pod {
		if voted && last == at {
			return nil
		}
		return m.api.update(ctx, l)
	}
	log.Printf("taking term %d with the votes %v", l.Spec.Term+1, l.election.Votes)
	l.Spec.Holder, l.Spec.Term = pod, l.Spec.Term+1
	l.election = election{Address: podIP, From: at, Votes: map[string]position{}, CutOff: map[string]bool{}}
	l.renew()
	taken := time.Now()
	if err := m.api.update(ctx, l); err != nil {
		return err
	}
	return m.lead(ctx, taken)
}

// detach makes the server a standby of nobody, and returns where its log ends.
func (m *member) detach(ctx context.Context) (position, error) {
	if !hasData() {
		return position{}, nil
	}
	if err := m.server.run(ctx, m.wanted.members, ""); err != nil {
		return position{}, err
	}
	return m.server.endOfLog(ctx)
}
