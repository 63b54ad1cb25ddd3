package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scaleWatchingVotes scales and verifies the database, and says which pods terminated meanwhile
// without a vote. It ends early with a Violation when one had a vote.
func (tr *trial) scaleWatchingVotes(ctx context.Context, members int) (observed string, err error) {
	args, leaving := tr.args, tr.db.Members[min(members, len(tr.db.Members)):]
	args.Members = members
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	votes, err := watchVotes(ctx, tr, args, abort)
	if err != nil {
		return "", err
	}
	defer votes.close(ctx)

	op, err := tr.Start(ctx, OpScale, args)
	if err == nil {
		tr.args = args
		err = op.Wait(ctx)
	}
	if err == nil {
		err = stallAfter(ctx, "the removed members' pods to go", electionPatience, votes.awaitRemoved)
	}
	if err == nil {
		observed, err = tr.verify(ctx)
	}
	if err == nil {
		err = Await(ctx, "the removed members' pods to stay away", patience, func(ctx context.Context) error {
			return noPodsOf(ctx, tr.Client(), tr.Namespace(), leaving)
		})
	}
	departed, judged := votes.finish()
	switch {
	case isViolation(judged):
		return "", judged
	case err != nil:
		return "", err
	case len(departed) == 0:
		return observed + "; no pod terminated", judged
	}
	slices.Sort(departed)
	return observed + "; " + strings.Join(departed, ", ") + " had no vote when seen terminating", judged
}

// voteWatch asks the staying members for their configuration the moment that a member's pod is seen
// terminating. Their connections are open beforehand, so the answer is one round trip behind the event.
type voteWatch struct {
	fixture          Fixture
	members, staying []Member
	clients          []*mongo.Client
	pods             podWatch
	onViolation      func(error)

	// removed has the result of the wait for the leaving members' pods.
	removed      chan error
	stopWatching context.CancelFunc
	running      sync.WaitGroup
	seen         map[types.UID]bool

	mu       sync.Mutex
	departed []string
	errs     []error
}

func watchVotes(ctx context.Context, tr *trial, target Args, onViolation func(error)) (*voteWatch, error) {
	after, err := tr.Database(ctx, target)
	if err != nil {
		return nil, err
	}
	stay := min(len(tr.db.Members), target.Members)
	v := &voteWatch{
		fixture: tr.Fixture, members: slices.Concat(tr.db.Members, after.Members[stay:]), staying: tr.db.Members[:stay],
		onViolation: onViolation, removed: make(chan error, 1), seen: map[types.UID]bool{},
	}
	if err = v.connect(ctx, tr.db); err == nil {
		v.pods, err = watchPods(ctx, tr.Fixture)
	}
	if err != nil {
		v.close(ctx)
		return nil, err
	}
	watching, stop := context.WithCancel(ctx)
	v.stopWatching = stop
	leaving := tr.db.Members[stay:]
	v.running.Go(func() {
		defer v.pods.Stop()
		see := func(pod *corev1.Pod, gone bool) { v.see(ctx, pod, gone) }
		v.removed <- v.pods.untilGone(watching, leaving, see)
		err := v.pods.until(watching, func(pod *corev1.Pod, gone bool) bool { see(pod, gone); return false })
		if watching.Err() == nil {
			v.note("", err)
		}
	})
	return v, nil
}

func (v *voteWatch) connect(ctx context.Context, db *Database) error {
	for _, m := range v.staying {
		c, err := mongo.Connect(db.Direct(m, db.Admin))
		if err != nil {
			return err
		}
		v.clients = append(v.clients, c)
	}
	_, err := v.askAbout(ctx, Member{})
	return err
}

func (v *voteWatch) see(ctx context.Context, pod *corev1.Pod, gone bool) {
	i := slices.IndexFunc(v.members, func(m Member) bool { return m.Pod == pod.Name })
	if i < 0 || v.seen[pod.UID] || pod.DeletionTimestamp == nil && !gone {
		return
	}
	v.seen[pod.UID] = true
	v.running.Go(func() { v.note(pod.Name, v.judge(ctx, v.members[i], pod)) })
}

func (v *voteWatch) judge(ctx context.Context, m Member, pod *corev1.Pod) error {
	configs, err := v.askAbout(ctx, m)
	if err != nil {
		return fmt.Errorf("whether %s had a vote when it terminated is not known: %w", m.Pod, err)
	}
	verdict := judgeDeparture(m, configs)
	if !isViolation(verdict) {
		return verdict
	}
	// The vote may be a successor's, if one has started in the meantime.
	now := &corev1.Pod{}
	if err := v.fixture.Client().Get(ctx, client.ObjectKeyFromObject(pod), now); client.IgnoreNotFound(err) != nil {
		return err
	} else if err == nil && now.UID != pod.UID && now.Status.Phase == corev1.PodRunning {
		return fmt.Errorf("pod %s was replaced before the members said whether it had a vote", m.Pod)
	}
	return verdict
}

// askAbout returns the configuration of every staying member but the one in question.
func (v *voteWatch) askAbout(ctx context.Context, m Member) ([]setConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	configs := make([]setConfig, len(v.staying))
	err := (&Database{Members: v.staying}).eachMember(func(i int, asked Member) (err error) {
		if asked.Pod != m.Pod {
			configs[i], err = readConfig(ctx, v.clients[i])
		}
		return err
	})
	return slices.DeleteFunc(configs, func(c setConfig) bool { return c.Members == nil }), err
}

func (v *voteWatch) note(pod string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil {
		v.departed = append(v.departed, pod)
		return
	}
	if isViolation(err) {
		v.onViolation(err)
	}
	v.errs = append(v.errs, err)
}

func (v *voteWatch) awaitRemoved(ctx context.Context) error {
	select {
	case err := <-v.removed:
		return err
	case <-ctx.Done():
		v.stopWatching()
		return <-v.removed
	}
}

// finish returns the pods that terminated without a vote, and the first violation or else all that was left unknown.
func (v *voteWatch) finish() ([]string, error) {
	v.stopWatching()
	v.running.Wait()
	if i := slices.IndexFunc(v.errs, isViolation); i >= 0 {
		return nil, v.errs[i]
	}
	return v.departed, errors.Join(v.errs...)
}

func (v *voteWatch) close(ctx context.Context) {
	for _, c := range v.clients {
		disconnect(ctx, c)
	}
}
