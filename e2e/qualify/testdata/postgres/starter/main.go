// Command starter is the first process of a member's container. It runs PostgreSQL, and agrees with the
// other members through a Lease on which of them is the primary.
//
// Every server starts as a standby. While the Lease has no holder, each member stops receiving and writes
// into it how far its log goes. A commit waits for one replica, so once all members but one have done so,
// the most advanced of them has every confirmed write. That one takes the Lease and is promoted.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// leaseDuration is how long the others wait for a renewal, and fenceAfter how long the holder does.
	leaseDuration, fenceAfter = 8 * time.Second, 6 * time.Second
	// atRest and hurried are the pauses between two looks at the cluster.
	atRest, hurried = time.Second, 250 * time.Millisecond
)

var pod, podIP, set = os.Getenv("POD"), os.Getenv("POD_IP"), os.Getenv("SET")

// planted says whether the profile asks for a defect.
func planted(defect string) bool {
	return slices.Contains(strings.Fields(os.Getenv("DEFECTS")), defect)
}

type member struct {
	api    *api
	server server
	ready  atomic.Bool
	// size is wanted.members for the goroutine that keeps the Lease.
	size atomic.Int64
	// led says that this process has been the primary.
	led bool
	// wanted is the last that was read, and certified what the server's certificate was made from.
	wanted    wanted
	certified authorities
	// renewal is the last that was seen in the Lease, and renewalSeen since when.
	renewal     string
	renewalSeen time.Time
	// term is the one whose primary the server follows, and streamed when it last received from it.
	term     int
	streamed time.Time
}

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if len(os.Args) == 2 {
		if err := copySelf(os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	api, err := inCluster()
	if err != nil {
		log.Fatal(err)
	}
	m := &member{api: api}
	http.HandleFunc("/ready", func(w http.ResponseWriter, _ *http.Request) {
		if !m.ready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/metrics", serveMetrics)
	go func() { log.Fatal(http.ListenAndServe(":8080", nil)) }()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for ctx.Err() == nil {
		if err := m.step(ctx); err != nil {
			log.Print(err)
		}
		if m.ready.Load() {
			sleep(ctx, atRest)
		} else {
			sleep(ctx, hurried)
		}
	}
	m.server.stop(fastShutdown)
}

// copySelf is all that the program does as an init container.
func copySelf(to string) error {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	return os.WriteFile(to, self, 0o755)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// step does the next thing that a member other than the primary has to do.
func (m *member) step(ctx context.Context) error {
	if err := m.refresh(ctx); err != nil {
		return err
	}
	l, err := m.api.lease(ctx)
	if err != nil {
		return err
	}
	if l.Spec.RenewTime != m.renewal {
		m.renewal, m.renewalSeen = l.Spec.RenewTime, time.Now()
	}
	switch expired := time.Since(m.renewalSeen) > leaseDuration && !planted("no-failover"); {
	case l.Spec.Holder == "":
		return m.elect(ctx, l)
	case l.Spec.Holder == pod || expired:
		log.Printf("%s no longer leads", l.Spec.Holder)
		l.Spec.Holder = ""
		return m.api.update(ctx, l)
	}
	return m.follow(ctx, l)
}

// refresh reads what is wanted, and brings the certificate up to date.
func (m *member) refresh(ctx context.Context) error {
	w, err := m.api.wanted(ctx)
	if err != nil {
		return err
	}
	m.wanted = w
	m.size.Store(int64(w.members))
	if w.authorities != m.certified {
		if err := writeCertificate(w.authorities); err != nil {
			return err
		}
		m.certified = w.authorities
		m.server.signal(syscall.SIGHUP)
	}
	return nil
}
