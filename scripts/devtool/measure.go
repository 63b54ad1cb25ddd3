package main

import (
	"context"
	"fmt"
	"os/exec"
	"sort"
	"syscall"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/processors"
)

const measuredRuns = 3

// cost is the shortest time and the most memory of several runs of one command.
type cost struct {
	wall time.Duration
	// peak is in KiB. Linux counts this program's own memory into it, so it is an upper bound.
	peak int64
}

// measure runs a command, which must succeed, in dir.
func measure(ctx context.Context, dir, name string, args ...string) (cost, error) {
	var c cost
	for i := range measuredRuns {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = dir
		began := time.Now()
		said, err := cmd.CombinedOutput()
		if err != nil {
			return c, fmt.Errorf("%s: %w\n%s", cmd, err, said)
		}
		if wall := time.Since(began); i == 0 || wall < c.wall {
			c.wall = wall
		}
		c.peak = max(c.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	return c, nil
}

func printComparison(title, ourName string, ours cost, theirName string, theirs cost) {
	line := func(label string, c cost) {
		fmt.Printf("  %-58s %7.1f s %7.0f MiB\n", label, c.wall.Seconds(), float64(c.peak)/1024)
	}
	fmt.Printf("%-60s %7.2f times %s\n", title, ours.wall.Seconds()/theirs.wall.Seconds(), theirName)
	line(ourName, ours)
	line(theirName, theirs)
}

// cpuSample is how many seconds the machine's processors had been busy at a time.
type cpuSample struct {
	at   time.Time
	busy float64
}

// cpuLog lets the CPU time of any phase be read off afterwards. It covers the whole machine, since a
// run's work is spread over the harness, the lab and the kernel.
type cpuLog []cpuSample

// logCPU samples while work runs.
func logCPU(work func()) (cpuLog, error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	var log cpuLog
	for last := false; ; {
		spent, err := processors.Read()
		log = append(log, cpuSample{time.Now(), spent.Busy()})
		if last || err != nil {
			<-done
			return log, err
		}
		select {
		case <-ticker.C:
		case <-done:
			last = true
		}
	}
}

func (l cpuLog) total() float64 { return l[len(l)-1].busy - l[0].busy }

func (l cpuLog) during(step evidence.Step) float64 {
	return l.at(step.Started.Add(time.Duration(step.Seconds*float64(time.Second)))) - l.at(step.Started)
}

// at interpolates between the two samples around a time.
func (l cpuLog) at(t time.Time) float64 {
	i := sort.Search(len(l), func(i int) bool { return l[i].at.After(t) })
	if i == 0 || i == len(l) {
		return l[max(i-1, 0)].busy
	}
	a, b := l[i-1], l[i]
	return a.busy + (b.busy-a.busy)*t.Sub(a.at).Seconds()/b.at.Sub(a.at).Seconds()
}
