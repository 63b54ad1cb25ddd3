package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// resize is one change of a database's size, and what was seen of it.
type resize struct {
	before []Member
	// after are the members at the new size. It is nil until the pods of all others are gone.
	after []Member
	// volumes are those of before, and unlisted why they are not known.
	volumes  []memberVolume
	unlisted error
}

func (tr *trial) beginResize(ctx context.Context) *resize {
	r := &resize{before: tr.db.Members}
	r.volumes, r.unlisted = volumesOf(ctx, tr.Fixture, r.before)
	return r
}

func (r *resize) removed() []Member { return without(r.before, r.after) }

// without goes by host, since a member may get a pod of another name.
func without(members, others []Member) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool {
		return slices.ContainsFunc(others, func(o Member) bool { return o.Host == m.Host })
	})
}

// awaitRemoved learns which members are left at the size of args, once the others' pods are gone.
func (r *resize) awaitRemoved(ctx context.Context, f Fixture, args Args) error {
	return Await(ctx, "the removed members' pods to go", 2*electionPatience, func(ctx context.Context) error {
		db, err := f.Database(ctx, args)
		if err != nil {
			return err
		}
		var left []string
		for _, m := range without(r.before, db.Members) {
			var pod corev1.Pod
			if err := f.Client().Get(ctx, client.ObjectKey{Namespace: f.Namespace(), Name: m.Pod}, &pod); client.IgnoreNotFound(err) != nil {
				return err
			} else if err == nil && pod.UID == m.PodUID {
				left = append(left, m.Pod)
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("pods %v are still there", left)
		}
		r.after = db.Members
		return nil
	})
}

// staying returns the members whose word on the votes counts.
func (r *resize) staying(votes *voteWatch) []Member {
	if r.after == nil {
		return votes.undisturbed()
	}
	return without(r.before, r.removed())
}

// startScaling leaves the size that is expected as it was if the request is not taken.
func (tr *trial) startScaling(ctx context.Context, members int) (Operation, error) {
	args := tr.args
	args.Members = members
	op, err := tr.Start(ctx, OpScale, args)
	if err == nil {
		tr.args = args
	}
	return op, err
}

// scaleWatchingVotes scales and verifies the database, and requires that no member's pod terminated
// meanwhile with a vote.
func (tr *trial) scaleWatchingVotes(ctx context.Context, r *resize, members int) (observed string, err error) {
	votes, err := watchVotes(ctx, tr.Fixture, tr.db)
	if err != nil {
		return "", err
	}
	defer votes.close(ctx)

	scaling, err := tr.startScaling(ctx, members)
	if err != nil {
		return "", err
	}
	if err = scaling.Wait(ctx); err == nil {
		err = r.awaitRemoved(ctx, tr.Fixture, tr.args)
	}
	if err == nil {
		observed, err = tr.verify(ctx)
	}
	if err == nil {
		err = Await(ctx, "the removed members' pods to stay away", patience, func(ctx context.Context) error {
			return noPodsOf(ctx, tr.Client(), tr.Namespace(), r.removed())
		})
	}
	departed, judged := votes.judge(slices.Concat(r.before, r.after), r.staying(votes))
	if err != nil && !isViolation(judged) {
		return "", err
	}
	return observed + "; " + departed, errors.Join(judged, err)
}
