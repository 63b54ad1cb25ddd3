package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

// ErrCannotScale skips a check that needs the operation scale.
var ErrCannotScale = fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, sdk.OpScale)

// Resize is one change of a database's size, and what was seen of it.
type Resize struct {
	Before []sdk.Member
	// After are the members at the new size. It is nil until the pods of all others are gone.
	After []sdk.Member
	// Volumes are those of before, and unlisted why they are not known.
	Volumes  []MemberVolume
	Unlisted error
}

// BeginResize notes the members and their volumes before a change of size.
func (tr *Session) BeginResize(ctx context.Context) *Resize {
	r := &Resize{Before: tr.DB.Members}
	r.Volumes, r.Unlisted = VolumesOf(ctx, tr.Fixture, r.Before)
	return r
}

// Removed returns the members that the change took away.
func (r *Resize) Removed() []sdk.Member { return Without(r.Before, r.After) }

// Without goes by host, since a member may get a pod of another name.
func Without(members, others []sdk.Member) []sdk.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m sdk.Member) bool {
		return slices.ContainsFunc(others, func(o sdk.Member) bool { return o.Host == m.Host })
	})
}

// AwaitRemoved learns which members are left at the size of args, once the others' pods are gone.
func (r *Resize) AwaitRemoved(ctx context.Context, f sdk.Fixture, args sdk.Args) error {
	return sdk.Await(ctx, "the removed members' pods to go", 2*ElectionPatience, func(ctx context.Context) error {
		db, err := f.Database(ctx, args)
		if err != nil {
			return err
		}
		var left []string
		for _, m := range Without(r.Before, db.Members) {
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
		r.After = db.Members
		return nil
	})
}

// Staying returns the members whose word on the votes counts.
func (r *Resize) Staying(votes *VoteWatch) []sdk.Member {
	if r.After == nil {
		return votes.Undisturbed()
	}
	return Without(r.Before, r.Removed())
}

// StartScaling leaves the size that is expected as it was if the request is not taken.
func (tr *Session) StartScaling(ctx context.Context, members int) (sdk.Operation, error) {
	args := tr.Args
	args.Members = members
	op, err := tr.Start(ctx, sdk.OpScale, args)
	if err == nil {
		tr.Args = args
	}
	return op, err
}

// NoPodsOf goes by name, since a StatefulSet that was not scaled down replaces a deleted pod.
func NoPodsOf(ctx context.Context, c client.Reader, namespace string, members []sdk.Member) error {
	for _, m := range members {
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: m.Pod}, &corev1.Pod{}); err == nil {
			return fmt.Errorf("there is a pod %s again", m.Pod)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
