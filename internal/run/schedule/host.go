package schedule

const (
	// Scenarios start at once while they keep up to sureShare of the cores busy on average. Up to mostShare they start
	// one by one while the cores are seen to have time, since other operators and other hosts have other costs.
	sureShare, mostShare = 0.9, 1.6
	// labMiB is what a lab takes by itself, and each Cost includes.
	labMiB = 900
	// coreMiB bounds a run's memory where there is plenty. More would hardly make it faster.
	coreMiB = 2200
	// A trial has an operator, a proxy and up to three members.
	trialsPerCore, trialMiB = 5, 400
)

// Host is what a run has for its scenarios.
type Host struct {
	Cores float64
	// MiB is the memory that is free beside the lab.
	MiB int64
}

// NewHost returns a host with that many cores, and bytes of memory that a run may take, its lab included.
func NewHost(cores float64, memory int64) Host {
	return Host{Cores: cores, MiB: min(memory>>20-labMiB, int64(cores*coreMiB))}
}

// Admits says whether a scenario may start beside those that run. spare says that the cores have had time to spare since the last start.
func (h Host) Admits(running []Cost, next Cost, spare bool) bool {
	cores, mib := next.Cores(), next.MiB-labMiB
	for _, c := range running {
		cores, mib = cores+c.Cores(), mib+c.MiB-labMiB
	}
	return len(running) == 0 || mib <= h.MiB && (cores <= sureShare*h.Cores || spare && cores <= mostShare*h.Cores)
}

// Trials is the most trials of an exploration that may run at once. They mostly wait for an operator to fall quiet.
func (h Host) Trials() int { return int(min(h.Cores*trialsPerCore, float64(h.MiB/trialMiB))) }

// Simulate returns the seconds that the scenarios would take. It lets each need its cores evenly, and
// slows all alike when they need more than there are.
func (h Host) Simulate(all []Cost) (seconds float64) {
	var running []Cost
	var left []float64
	waiting, calm := LongestFirst(all), 0.0
	for ; len(waiting)+len(running) > 0; seconds++ {
		for len(waiting) > 0 && h.Admits(running, all[waiting[0]], calm >= Window.Seconds()) {
			running, left = append(running, all[waiting[0]]), append(left, all[waiting[0]].Seconds)
			waiting, calm = waiting[1:], 0
		}
		var demand float64
		for _, c := range running {
			demand += c.Cores()
		}
		if calm++; demand > busyShare*h.Cores {
			calm = 0
		}
		kept := 0
		for i, c := range running {
			if remains := left[i] - min(1, h.Cores/demand); remains > 0 {
				running[kept], left[kept], kept = c, remains, kept+1
			}
		}
		running, left = running[:kept], left[:kept]
	}
	return seconds
}
