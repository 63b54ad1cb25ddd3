package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// helloPatience is short, since a late answer says nothing of the moment that is asked about.
const helloPatience = 3 * time.Second

// restarts follows which members are up, and notes the state of the others whenever one is stopped.
type restarts struct {
	container string
	// serves asks a member itself, since an operator need not wait for the kubelet's next probe.
	serves func(pod string) bool
	// stop ends the watch, and says whether it had broken. After it, nothing below changes.
	stop func() error

	// pods has each pod that has ever been up, by name.
	pods  map[string]podState
	stops []stop
}

type podState struct {
	// served is the container that was last seen ready, and running the one that runs and was not asked to end.
	served, running string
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
	feed, err := kube.Follow[*corev1.Pod](watching, t.Client(), &corev1.PodList{}, client.InNamespace(t.Namespace()))
	if err != nil {
		cancel()
		return nil, err
	}
	r := &restarts{container: db.Members[0].Container, pods: map[string]podState{}, serves: func(pod string) bool { return serves(ctx, db, pod) }}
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

func serves(ctx context.Context, db *sdk.Database, pod string) bool {
	i := slices.Index(sdk.PodNames(db.Members), pod)
	if i < 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, helloPatience)
	defer cancel()
	var hello struct {
		Primary   bool `bson:"isWritablePrimary"`
		Secondary bool `bson:"secondary"`
	}
	err := mongodb.Attempt(ctx, db.Direct(db.Members[i], db.Application), "admin", func(ctx context.Context, admin *mongo.Database) error {
		return admin.RunCommand(ctx, mongodb.Command("hello")).Decode(&hello)
	})
	return err == nil && (hello.Primary || hello.Secondary)
}

func (r *restarts) see(pod *corev1.Pod, gone bool) {
	was, known := r.pods[pod.Name]
	now := podState{served: was.served}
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
			s.others[name] = steps.InBackground(func() (bool, error) { return other.up() || other.running != "" && r.serves(name), nil })
		}
	}
	r.stops = append(r.stops, s)
}

// judge ends the watch. It is given the members at the end, since a pod may have been replaced by one of another name.
func (r *restarts) judge(before, after []sdk.Member) (observed string, err error) {
	broken := r.stop()
	staying, all := sdk.PodNames(after), sdk.PodNames(slices.Concat(before, after))
	var stopped []string
	for _, s := range r.stops {
		if !slices.Contains(all, s.pod) {
			continue
		}
		var up, away []string
		for _, name := range slices.Sorted(maps.Keys(s.others)) {
			switch isUp, _ := s.others[name](); {
			case !slices.Contains(all, name):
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
		return "no member was restarted", broken
	}
	return strings.Join(stopped, ", ") + " were stopped in turn, each while the others were up", broken
}
