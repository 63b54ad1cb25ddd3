package schedule

import (
	"slices"
	"time"
)

const (
	// Scenarios start at once while they keep up to sureShare of the cores busy on average. Up to mostShare they start
	// one by one while the cores are seen to have time, since other operators and other hosts have other costs.
	sureShare, mostShare = 0.9, 1.6
	// labMiB is what a lab takes by itself, and each Cost includes.
	labMiB = 800
	// freeShare leaves room for operators and database images that need more than those measured.
	freeShare = 0.7
	// coreMiB bounds a run's memory where there is plenty. More would hardly make it faster.
	coreMiB = 2200
	// On fewCores or less, databases that start side by side slow each other down, by up to slowdown.
	fewCores, slowdown = 3, 1.6
	// longestHeadStart is enough to create a database and grow it, and delays another scenario's failure little.
	longestHeadStart = 24 * time.Second
	// A trial has an operator, a proxy and up to three members.
	trialsPerCore, trialMiB = 5, 400
)

// Host is what a run has for its scenarios.
type Host struct {
	Cores float64
	// MiB is the memory that is free beside the lab.
	MiB int64
}

// NewHost returns a host with that many cores, and bytes of memory that are free beside a running lab. limit bounds the whole lab's bytes.
func NewHost(cores float64, free, limit int64) Host {
	return Host{Cores: cores, MiB: int64(min(freeShare*float64(min(free>>20, limit>>20-labMiB)), cores*coreMiB))}
}

// Pick returns which of the waiting scenarios may start beside those that run, or -1. It is the first for which there
// is memory, if the cores allow it. spare says that they have had time to spare since the last start.
func (h Host) Pick(running, waiting []Cost, spare bool) int {
	if len(running) == 0 {
		return 0
	}
	var cores float64
	free := h.MiB
	for _, c := range running {
		cores, free = cores+c.Cores(), free-(c.MiB-labMiB)
	}
	i := slices.IndexFunc(waiting, func(c Cost) bool { return c.MiB-labMiB <= free })
	share := sureShare
	if spare {
		share = mostShare
	}
	if i < 0 || cores+waiting[i].Cores() > share*h.Cores {
		return -1
	}
	return i
}

// HeadStart is how long the first of the waiting scenarios has the host to itself. It is the time that
// the others can spare, if the run will end with the first anyway.
func (h Host) HeadStart(waiting []Cost) time.Duration {
	if h.Cores > fewCores || len(waiting) < 2 {
		return 0
	}
	var longest, cpu float64
	for _, c := range waiting[1:] {
		longest, cpu = max(longest, c.Seconds), cpu+c.CPU
	}
	spare := max(0, waiting[0].Seconds-slowdown*max(longest, cpu/h.Cores))
	return min(time.Duration(spare*float64(time.Second)), longestHeadStart)
}

// Trials is the most trials of an exploration that may run at once. They mostly wait for an operator to fall quiet.
func (h Host) Trials() int { return int(min(h.Cores*trialsPerCore, float64(h.MiB/trialMiB))) }
