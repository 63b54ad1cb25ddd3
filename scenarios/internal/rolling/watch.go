package rolling

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// errDown is a member that was shown not to serve. Any other error leaves that open.
var errDown = errors.New("was down")

// watch finds out, whenever a member stops, whether the others serve. It asks their mongods, since
// readiness is the operator's own word: it may come too early, or lag behind.
type watch struct {
	container string
	ask       func(*corev1.Pod) error
	// first are the containers that served when the watch began.
	first map[string]bool
	pods  map[types.UID]*corev1.Pod
	stops []stop
}

// stop is a member's container that ended, or whose pod began to terminate.
type stop struct {
	pod, container string
	at             time.Time
	others         []other
}

// other is another member at the time of a stop.
type other struct {
	pod *corev1.Pod
	// answer waits for its word, and says when that came.
	answer func() (time.Time, error)
}

// watchMembers begins with a healthy database. The function that it returns ends the watch, names the pods
// that stopped, and returns a Violation if one did while another member was down.
func watchMembers(ctx context.Context, f sdk.Fixture, db *sdk.Database) func() (stopped []string, err error) {
	w := &watch{container: db.Members[0].Container, ask: func(pod *corev1.Pod) error { return askMember(ctx, db, pod) }}
	watching, cancel := context.WithCancel(ctx)
	feed, err := traffic.WatchPods(watching, f)
	if err == nil {
		err = w.begin(feed.Initial)
	}
	if err != nil {
		cancel()
		return func() ([]string, error) { return nil, err }
	}
	ended := steps.InBackground(func() (broke bool, _ error) {
		err := feed.Until(watching, func(c kube.Change[*corev1.Pod]) bool { w.see(c.Object, c.Deleted); return false })
		return watching.Err() == nil, err
	})
	return sync.OnceValues(func() ([]string, error) {
		cancel()
		broke, why := ended()
		stopped, err := w.judge()
		if err == nil && broke {
			err = why
		}
		return stopped, err
	})
}

// begin is also the control: a refused connection means something only where one was accepted before.
func (w *watch) begin(pods []*corev1.Pod) error {
	w.first, w.pods = map[string]bool{}, map[types.UID]*corev1.Pod{}
	for _, pod := range those(pods, func(pod *corev1.Pod) bool { return isMember(pod, w.container) && w.running(pod) != "" }) {
		if err := w.ask(pod); err != nil {
			return fmt.Errorf("before the change, %s: %w", pod.Name, err)
		}
		w.first[w.running(pod)], w.pods[pod.UID] = true, pod
	}
	if len(w.pods) != members {
		return fmt.Errorf("before the change, %d pods ran the container %s", len(w.pods), w.container)
	}
	return nil
}

// running returns the id of the database's container, if that runs and has not been asked to stop.
func (w *watch) running(pod *corev1.Pod) string {
	if status := kube.ContainerStatus(pod, w.container); status.State.Running != nil && !terminating(pod) {
		return status.ContainerID
	}
	return ""
}

func (w *watch) see(pod *corev1.Pod, gone bool) {
	if !isMember(pod, w.container) {
		return
	}
	was, known := w.pods[pod.UID]
	delete(w.pods, pod.UID)
	if known && w.running(was) != "" && (gone || w.running(pod) != w.running(was)) {
		s := stop{pod: pod.Name, container: w.running(was), at: time.Now()}
		for _, peer := range slices.SortedFunc(maps.Values(w.pods), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) }) {
			s.others = append(s.others, other{peer, steps.InBackground(func() (time.Time, error) {
				err := w.serves(peer)
				return time.Now(), err
			})})
		}
		w.stops = append(w.stops, s)
	}
	if !gone {
		w.pods[pod.UID] = pod
	}
}

func (w *watch) serves(pod *corev1.Pod) error {
	switch {
	case w.first[w.running(pod)]:
		return nil
	case terminating(pod) || pod.Status.PodIP == "" || kube.Sabotaged(pod):
		return fmt.Errorf("%w (%s)", errDown, kube.DescribePod(pod))
	}
	return w.ask(pod)
}

func (w *watch) judge() (stopped []string, doubt error) {
	for i, s := range w.stops {
		stopped = append(stopped, s.pod)
		var down []string
		var unknown error
		for _, o := range s.others {
			switch at, err := o.answer(); {
			case err == nil:
			case errors.Is(err, errDown) && !stoppedBefore(w.stops[i+1:], w.running(o.pod), at):
				down = append(down, o.pod.Name+" "+err.Error())
			default:
				unknown = fmt.Errorf("whether %s served when %s stopped is not known: %w", o.pod.Name, s.pod, err)
			}
		}
		if len(s.others)-len(down) >= members-1 {
			doubt = errors.Join(doubt, unknown)
			continue
		}
		if len(s.others) < members-1 {
			down = append(down, "a member had no pod")
		}
		return stopped, sdk.Violation("two of %d members were down at once, which leaves no majority: %s was stopped while %s",
			members, s.pod, strings.Join(down, " and "))
	}
	return stopped, doubt
}

// stoppedBefore says that an answer came too late to tell of the moment at which it was asked for.
func stoppedBefore(later []stop, container string, answered time.Time) bool {
	return slices.ContainsFunc(later, func(s stop) bool { return s.container == container && s.at.Before(answered) })
}

// askMember goes to the pod's address, since DNS lags behind a new pod.
func askMember(ctx context.Context, db *sdk.Database, pod *corev1.Pod) error {
	i := slices.Index(sdk.PodNames(db.Members), pod.Name)
	if i < 0 {
		// A pod of a new name has no known host, so its readiness must do.
		if !kube.PodReady(pod) {
			return fmt.Errorf("%w (%s)", errDown, kube.DescribePod(pod))
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	dialer := toAddress{db.Dialer, pod.Status.PodIP}
	// The driver would try again until mongod is there.
	conn, err := dialer.DialContext(ctx, "tcp", db.Members[i].Host)
	if err != nil && strings.Contains(err.Error(), "connection refused") {
		return fmt.Errorf("%w (its mongod did not listen yet)", errDown)
	} else if err != nil {
		return err
	}
	_ = conn.Close()
	anonymous := db.Direct(db.Members[i], db.Application).SetDialer(dialer)
	anonymous.Auth = nil
	return mongodb.WithClient(ctx, anonymous, func(c *mongo.Client) error {
		var hello struct {
			Primary   bool `bson:"isWritablePrimary"`
			Secondary bool `bson:"secondary"`
		}
		err := c.Database("admin").RunCommand(ctx, mongodb.Command("hello")).Decode(&hello)
		if err == nil && !hello.Primary && !hello.Secondary {
			return fmt.Errorf("%w (its mongod was neither primary nor secondary)", errDown)
		}
		return err
	})
}

// toAddress dials one IP address, whatever host it is given.
type toAddress struct {
	dialer options.ContextDialer
	ip     string
}

func (d toAddress) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		port = "27017"
	}
	return d.dialer.DialContext(ctx, network, net.JoinHostPort(d.ip, port))
}
