package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/plan"
	"github.com/assay/assay/operator/internal/replset"
)

// maxLag is how far behind the primary a secondary may be and still count as healthy.
const maxLag = time.Minute

// view asks the primary, if there is one, about the set.
func (p *pass) view(ctx context.Context) (replset.View, error) {
	primary := p.primary()
	if primary == plan.NoPrimary {
		return replset.View{}, nil
	}
	view, err := p.members[primary].conn.View(ctx)
	if errors.Is(err, replset.ErrLoginRefused) {
		p.db.Status.AccountsVersion = "" // so that they are applied again
	}
	if err != nil {
		return view, err
	}
	n := len(view.Config.Members)
	if n > v1alpha1.MaxMembers || slices.ContainsFunc(p.hosts(n), func(host string) bool { return !view.Config.Has(host) }) {
		return view, outcome.Stall("ConfigurationForeign", "the replica set's %d members are not pods 0 to %d; undo the change that was made to its configuration", n, n-1)
	}
	return view, nil
}

// state condenses all that was observed into what the plan needs.
func (p *pass) state(view replset.View) plan.State {
	s := plan.State{
		Target: int(p.db.Spec.Members), Requested: p.requested(), Primary: p.primary(),
		Configured: len(view.Config.Members), Voting: view.Voting, Committed: view.Committed,
		Initiated: p.db.Status.Initialized,
		Adopting:  p.db.Spec.Storage.AdoptFrom != "" && p.db.Status.AccountsVersion == "",
		InSync:    p.set != nil && p.set.Status.ObservedGeneration == p.set.Generation,
	}
	if p.set == nil {
		// The StatefulSet was deleted from under its members, or there never were any.
		s.Configured = max(s.Configured, int(p.db.Status.Members))
	}
	for i, m := range p.members {
		s.Slots[i] = p.slot(i, view)
		s.Initiated = s.Initiated || m.probe.SetName != ""
		if s.Slots[i].Healthy && m.probe.SetVersion != view.Config.Version {
			s.Committed = false
		}
		if s.Adopting && s.Primary == plan.NoPrimary {
			// Adopted members elect nobody until a majority of their old number run.
			s.Configured = min(max(s.Configured, len(m.probe.Hosts)), v1alpha1.MaxMembers)
			if m.claim != nil {
				// This claim may hold the only copy, so it is looked into before a new set is started.
				s.Configured = max(s.Configured, i+1)
			}
		}
	}
	return s
}

func (p *pass) slot(i int, view replset.View) plan.Slot {
	m := p.members[i]
	slot := plan.Slot{
		Releasable: m.claim != nil && m.claim.DeletionTimestamp.IsZero() && p.db.Spec.Storage.DeletionPolicy == v1alpha1.Delete,
	}
	if m.pod == nil {
		return slot
	}
	slot.Exists, slot.Terminating = true, !m.pod.DeletionTimestamp.IsZero()
	slot.Ready, slot.Answers = podReady(m.pod), m.answers()
	slot.Stuck = podStuck(m.pod)
	slot.Outdated = p.set != nil && m.pod.Annotations[objects.TemplateAnnotation] != p.template()
	if primary := p.primary(); primary != plan.NoPrimary && slot.Answers {
		hosts := p.hosts(v1alpha1.MaxMembers)
		// Both ends must see each other: either one's word can be ten seconds old.
		inTouch := view.Reachable[replset.Address(hosts[i])] && m.probe.PrimaryHost == replset.Address(hosts[primary])
		caughtUp := p.members[primary].probe.LastWrite.Date.Sub(m.probe.LastWrite.Date) <= maxLag
		slot.Healthy = i == primary || m.probe.Secondary && inTouch && caughtUp
	}
	return slot
}

// record copies the state into the status.
func (p *pass) record(s plan.State) {
	status := &p.db.Status
	status.Initialized = s.Initiated
	status.ReadyMembers = int32(s.Healthy(s.Configured))
	status.Primary = ""
	available := metav1.Condition{
		Type: v1alpha1.ConditionAvailable, ObservedGeneration: p.db.Generation,
		Status: metav1.ConditionFalse, Reason: "NoPrimary", Message: "no member answers as the primary",
	}
	if s.Primary != plan.NoPrimary {
		status.Members, status.Primary = int32(s.Configured), objects.PodName(p.db, s.Primary)
		available.Reason, available.Message = "NoMajority", fmt.Sprintf("%d of %d members are healthy", status.ReadyMembers, s.Configured)
		if int(status.ReadyMembers) > s.Voting/2 {
			available.Status, available.Reason = metav1.ConditionTrue, "MajorityHealthy"
		}
	}
	meta.SetStatusCondition(&status.Conditions, available)
}
