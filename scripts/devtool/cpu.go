package main

import (
	"sort"
	"time"

	"github.com/prometheus/procfs"

	"github.com/assay/assay/evidence"
)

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
		busy, err := busySeconds()
		log = append(log, cpuSample{time.Now(), busy})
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

func busySeconds() (float64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	c := stat.CPUTotal
	return c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ, err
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
