package schedule

import "slices"

// Simulate returns the seconds that the scenarios would take. It lets each need its cores evenly, and
// slows all alike when they need more than there are.
func (h Host) Simulate(all []Cost) (seconds float64) {
	var running []Cost
	var left []float64
	var waiting []Cost
	for _, i := range LongestFirst(all) {
		waiting = append(waiting, all[i])
	}
	for calm := 0.0; len(waiting)+len(running) > 0; seconds++ {
		for len(waiting) > 0 {
			i := h.Pick(running, waiting, calm >= Window.Seconds())
			if i < 0 {
				break
			}
			running, left = append(running, waiting[i]), append(left, waiting[i].Seconds)
			waiting, calm = slices.Delete(waiting, i, i+1), 0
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
