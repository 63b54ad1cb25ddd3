package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// VoteWatch asks the members for their configuration the moment that a pod is seen terminating. Their
// connections are open beforehand, so the answer is one round trip behind the event. The answers are
// judged afterwards, since only the operator knows beforehand which members will go.
type VoteWatch struct {
	members []sdk.Member
	clients []engine.VoteReader
	cancel  context.CancelFunc
	// stop ends the watch, and says whether it had broken. After it, departures no longer changes.
	stop       func() error
	departures []*departure
}

// departure is a pod that was seen terminating.
type departure struct {
	pod *corev1.Pod
	// answers wait for the other members' configurations, by host.
	answers map[string]func() (configAt, error)
	// replaced is when another pod of its name was seen running, if one was.
	replaced time.Time
}

type configAt struct {
	engine.Votes
	at time.Time
}

// WatchPods follows the pods of the fixture's namespace, and ends rather than report a change late.
func WatchPods(ctx context.Context, f sdk.Fixture) (*kube.Feed[*corev1.Pod], error) {
	return kube.FollowLive[*corev1.Pod](ctx, f.Client(), &corev1.PodList{}, client.InNamespace(f.Namespace()))
}

// WatchVotes connects to each member, and begins to watch the pods. The database must have votes.
func WatchVotes(ctx context.Context, f sdk.Fixture, db *sdk.Database) (*VoteWatch, error) {
	v := &VoteWatch{members: db.Members}
	ctx, v.cancel = context.WithCancel(ctx)
	watching, stop := context.WithCancel(ctx)
	var pods *kube.Feed[*corev1.Pod]
	err := v.connect(ctx, db)
	if err == nil {
		pods, err = WatchPods(watching, f)
	}
	if err != nil {
		stop()
		v.Close()
		return nil, err
	}
	ended := steps.InBackground(func() (bool, error) {
		err := pods.Until(watching, func(c kube.Change[*corev1.Pod]) bool { v.see(ctx, c.Object, c.Deleted); return false })
		return watching.Err() == nil, err
	})
	v.stop = func() error {
		stop()
		if broke, err := ended(); broke {
			return err
		}
		return nil
	}
	return v, nil
}

func (v *VoteWatch) connect(ctx context.Context, db *sdk.Database) error {
	for _, m := range db.Members {
		c, err := engines.Of(db).Voting().OpenVotes(m)
		if err != nil {
			return err
		}
		v.clients = append(v.clients, c)
	}
	return db.EachMember(func(i int, _ sdk.Member) error {
		_, err := v.ask(ctx, i)
		return err
	})
}

func (v *VoteWatch) ask(ctx context.Context, member int) (configAt, error) {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	config, err := v.clients[member].Read(ctx)
	return configAt{config, time.Now()}, err
}

func (v *VoteWatch) see(ctx context.Context, pod *corev1.Pod, gone bool) {
	known := false
	for _, d := range v.departures {
		known = known || d.pod.UID == pod.UID
		if d.pod.Name == pod.Name && d.pod.UID != pod.UID && pod.Status.Phase == corev1.PodRunning && d.replaced.IsZero() {
			d.replaced = time.Now()
		}
	}
	if known || pod.DeletionTimestamp == nil && !gone {
		return
	}
	d := &departure{pod: pod, answers: map[string]func() (configAt, error){}}
	for i, m := range v.members {
		if m.Pod != pod.Name {
			d.answers[m.Host] = steps.InBackground(func() (configAt, error) { return v.ask(ctx, i) })
		}
	}
	v.departures = append(v.departures, d)
}

// Judge ends the watch, and holds the pods of the given members to the rule. Those that stay are believed.
func (v *VoteWatch) Judge(members, staying []sdk.Member) (observed string, err error) {
	errs := []error{v.stop()}
	var departed []string
	for _, d := range v.departures {
		i := slices.IndexFunc(members, func(m sdk.Member) bool { return m.Pod == d.pod.Name })
		if i < 0 {
			continue
		}
		err := d.judge(members[i], staying)
		if sdk.IsViolation(err) {
			return "", err
		}
		errs, departed = append(errs, err), append(departed, d.pod.Name)
	}
	if len(departed) == 0 {
		return "no pod terminated", errors.Join(errs...)
	}
	slices.Sort(departed)
	return strings.Join(departed, ", ") + " had no vote when seen terminating", errors.Join(errs...)
}

// Undisturbed ends the watch, and returns the members whose pods were not seen terminating.
func (v *VoteWatch) Undisturbed() []sdk.Member {
	_ = v.stop() // judge reports it
	return slices.DeleteFunc(slices.Clone(v.members), func(m sdk.Member) bool {
		return slices.ContainsFunc(v.departures, func(d *departure) bool { return d.pod.UID == m.PodUID })
	})
}

func (d *departure) judge(m sdk.Member, staying []sdk.Member) error {
	var configs []engine.Votes
	var silent []error
	late := false
	for _, other := range staying {
		answer, asked := d.answers[other.Host]
		if !asked {
			continue
		}
		config, err := answer()
		if err != nil {
			silent = append(silent, fmt.Errorf("%s: %w", other.Pod, err))
			continue
		}
		configs, late = append(configs, config.Votes), late || !d.replaced.IsZero() && config.at.After(d.replaced)
	}
	verdict := judgeDeparture(m, configs)
	// A sound member closes its connections when it rolls back. Most of the others can show without it that the vote
	// was gone, but not that it was still there, since the silent one alone may have known of the removal.
	if len(silent) > 0 && (verdict != nil || len(configs) <= len(silent)) {
		return fmt.Errorf("whether %s had a vote when it terminated is not known: %w", m.Pod, errors.Join(silent...))
	}
	if sdk.IsViolation(verdict) && late {
		// The vote may be its successor's.
		return fmt.Errorf("pod %s was replaced before the members said whether it had a vote", m.Pod)
	}
	return verdict
}

// Close ends the watch and its connections.
func (v *VoteWatch) Close() {
	for _, c := range v.clients {
		c.Close()
	}
	v.cancel()
}
