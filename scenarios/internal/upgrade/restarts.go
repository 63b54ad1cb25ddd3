package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// restarts follows which members are up, and notes the state of the others whenever one is stopped.
type restarts struct {
	container string
	// serves asks a member itself, since an operator need not wait for the kubelet's next probe.
	serves func(*corev1.Pod) error
	// stop ends the watch, and says whether it had broken. After it, nothing below changes.
	stop func() error

	// pods has each pod that has ever been up, by name.
	pods  map[string]podState
	stops []stop
}

type podState struct {
	// served is the container that was last seen ready, and running the one that runs and was not asked to end.
	served, running string
	pod             *corev1.Pod
}

// up stays true while a member merely fails its probe.
func (p podState) up() bool { return p.running != "" && p.running == p.served }

type stop struct {
	pod string
	// others say, by pod, whether that one was up at the time.
	others map[string]func() (bool, error)
}

func watchRestarts(ctx context.Context, t *sdk.T, db *sdk.Database) (*restarts, error) {
	watching, cancel := context.WithCancel(ctx)
	feed, err := kube.FollowEvery[*corev1.Pod](watching, t.Client(), &corev1.PodList{}, client.InNamespace(t.Namespace()))
	if err != nil {
		cancel()
		return nil, err
	}
	r := &restarts{container: db.Members[0].Container, pods: map[string]podState{}, serves: func(pod *corev1.Pod) error { return steps.AskMember(ctx, db, pod) }}
	for _, m := range db.Members {
		r.pods[m.Pod] = podState{served: m.ContainerID, running: m.ContainerID}
	}
	ended := steps.InBackground(func() (broke bool, err error) {
		err = feed.Each(func(c kube.Change[*corev1.Pod]) { r.see(c.Object, c.Deleted) })
		return watching.Err() == nil, err
	})
	r.stop = sync.OnceValue(func() error {
		cancel()
		if broke, err := ended(); broke {
			return fmt.Errorf("the watch on the pods ended early: %w", err)
		}
		return nil
	})
	return r, nil
}

func (r *restarts) see(pod *corev1.Pod, gone bool) {
	was, known := r.pods[pod.Name]
	now := podState{served: was.served, pod: pod}
	if status := kube.ContainerStatus(pod, r.container); status.State.Running != nil && pod.DeletionTimestamp == nil && !gone {
		if now.running = status.ContainerID; kube.PodReady(pod) {
			now.served = now.running
		}
	}
	if known || now.up() {
		r.pods[pod.Name] = now
	}
	// One that was back before its probe said so counts too.
	if was.running == "" || was.running == now.running {
		return
	}
	s := stop{pod: pod.Name, others: map[string]func() (bool, error){}}
	for name, other := range r.pods {
		if name != pod.Name {
			s.others[name] = steps.InBackground(func() (bool, error) { return r.isUp(other) })
		}
	}
	r.stops = append(r.stops, s)
}

// isUp returns an error if that is not known.
func (r *restarts) isUp(p podState) (bool, error) {
	if p.up() || p.running == "" {
		return p.up(), nil
	}
	err := r.serves(p.pod)
	if errors.Is(err, steps.ErrDown) {
		return false, nil
	}
	return err == nil, err
}

// judge ends the watch. It is given the members at the end, since a pod may have been replaced by one of another name.
func (r *restarts) judge(before, after []sdk.Member) (observed string, err error) {
	doubt := r.stop()
	staying, all := sdk.PodNames(after), sdk.PodNames(slices.Concat(before, after))
	var stopped []string
	for _, s := range r.stops {
		if !slices.Contains(all, s.pod) {
			continue
		}
		var up, away []string
		for _, name := range slices.Sorted(maps.Keys(s.others)) {
			switch isUp, unknown := s.others[name](); {
			case !slices.Contains(all, name):
			case unknown != nil:
				up, doubt = append(up, name), errors.Join(doubt, fmt.Errorf("whether %s served when %s stopped is not known: %w", name, s.pod, unknown))
			case isUp:
				up = append(up, name)
			default:
				away = append(away, name)
			}
		}
		if len(up) < len(before)-1 || slices.ContainsFunc(away, func(name string) bool { return slices.Contains(staying, name) }) {
			return "", sdk.Violation("%s was stopped while %s had not come back", s.pod, strings.Join(away, " and "))
		}
		stopped = append(stopped, s.pod)
	}
	if len(stopped) == 0 {
		return "no member was restarted", doubt
	}
	return strings.Join(stopped, ", ") + " were stopped in turn, each while the others were up", doubt
}
