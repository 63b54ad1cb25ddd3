package isolation

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	sideInterval = 400 * time.Millisecond
	// sidePatience is long, because a client that gives up loses its connection, and a member that is
	// shutting down may serve the old connections and no new one.
	sidePatience = 5 * time.Second
)

// sideClient writes straight to the primary from a pod that stays on its side. Its writes join the history.
type sideClient struct {
	pod *sdk.AgentPod
	// ended offers each write as it ends, to whoever is waiting.
	ended chan check.Operation
	stop  func()
}

// startSideClient returns once enough of its writes are confirmed.
func startSideClient(ctx context.Context, tr *traffic.Session) (*sideClient, error) {
	// Profiles let this role through their network policies.
	pod, err := tr.StartAgent(ctx, sdk.Agent{Name: "assay-side-client", Role: "probe", Args: []string{"pause"}})
	if err != nil {
		return nil, err
	}
	db := *tr.DB
	db.Dialer = onePod{pod, tr.Primary.Pod, db.PodIPs()[tr.Primary.Pod], db.PodIPs}
	var direct *workload.Direct
	if err := sdk.Await(ctx, "the client to connect", sdk.Patience, func(ctx context.Context) (err error) {
		direct, err = tr.Clients.DirectThrough(ctx, engines.Of(&db), tr.Primary.Host)
		return err
	}); err != nil {
		return nil, sdk.Inconclusive(err)
	}
	writing, cancel := context.WithCancel(ctx)
	var writer sync.WaitGroup
	s := &sideClient{pod: pod, ended: make(chan check.Operation), stop: sync.OnceFunc(func() {
		cancel()
		writer.Wait()
		direct.Close()
	})}
	writer.Go(func() { s.write(writing, direct) })
	confirmed := 0
	if err := s.await(ctx, "its writes to be confirmed", sdk.Patience, func(op check.Operation) bool {
		if op.Outcome == check.Confirmed {
			confirmed++
		}
		return confirmed >= check.MinConfirmed
	}); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *sideClient) write(ctx context.Context, direct *workload.Direct) {
	ticker := time.NewTicker(sideInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		// Stopping lets the write finish, so that it does not end as ambiguous for no reason.
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), sidePatience+time.Second)
		op, _ := direct.WriteWithin(bounded, sidePatience) // The error is in the record.
		cancel()
		select {
		case s.ended <- op:
		default:
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// awaitAttempts waits until it has tried for that long, and often enough to count.
func (s *sideClient) awaitAttempts(ctx context.Context, length time.Duration) error {
	since, ended := time.Now(), 0
	return s.await(ctx, "its writes to end", length+sdk.Patience, func(check.Operation) bool {
		// The first may have begun earlier.
		ended++
		return ended > check.MinAttempted && time.Since(since) >= length
	})
}

func (s *sideClient) await(ctx context.Context, what string, within time.Duration, done func(check.Operation) bool) error {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var last check.Operation
	for {
		select {
		case last = <-s.ended:
			if done(last) {
				return nil
			}
		case <-ctx.Done():
			return fmt.Errorf("the client on the primary's side waited for %s: %w; the last error was %q", what, context.Cause(ctx), last.Error)
		}
	}
}

// onePod dials a pod by its address, which needs no DNS, and never a later pod of that name, which is not cut off.
type onePod struct {
	from     *sdk.AgentPod
	name, ip string
	present  func() map[string]string
}

func (p onePod) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if p.present()[p.name] != p.ip {
		return nil, fmt.Errorf("pod %s is no longer at %s", p.name, p.ip)
	}
	return p.from.Dialer.DialContext(ctx, network, net.JoinHostPort(p.ip, port))
}
