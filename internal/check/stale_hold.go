package check

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/check/trace"
)

// ProbeSelector tells the harness's own lists in a trace from the operator's. It matches every object.
const ProbeSelector = "!assay.internal/harness-probe"

func isProbe(e trace.Entry) bool { return e.LabelSelector == ProbeSelector }

// whileHeld is the part of the trace between the hold and the release.
func (c StaleCase) whileHeld() trace.Trace {
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	held, _, _ := rest.Cut(trace.MarkRelease)
	return held
}

// held is what the operator did while the view was stale.
func (c StaleCase) held() trace.Trace { return slices.DeleteFunc(slices.Clone(c.whileHeld()), isProbe) }

// Probes returns the harness's own reads of the held view, or an error if one missed the old object.
func (c StaleCase) Probes() (trace.Trace, error) {
	var probes trace.Trace
	for _, e := range c.whileHeld() {
		if !isProbe(e) {
			continue
		}
		if !c.serves(c.OldUID)(e) {
			return nil, fmt.Errorf("the view was not held: the harness's own list in entry %d was not served the old %s", e.Seq, c.Database)
		}
		probes = append(probes, e)
	}
	return probes, nil
}

// provenHeld returns the case up to the harness's last read of the held view, and that read. What
// the operator did not do after it proves nothing.
func (c StaleCase) provenHeld() (StaleCase, trace.Entry, error) {
	probes, err := c.Probes()
	if err != nil {
		return c, trace.Entry{}, err
	}
	if len(probes) < 2 {
		return c, trace.Entry{}, errors.New("the harness did not read the held view both after the hold and before the release")
	}
	last := probes[len(probes)-1]
	c.Trace = c.Trace[:slices.IndexFunc(c.Trace, func(e trace.Entry) bool { return e.Seq == last.Seq })+1]
	return c, last, nil
}

// advances are the marks at which the held view moved on.
func (c StaleCase) advances() trace.Trace {
	return slices.DeleteFunc(c.held(), func(e trace.Entry) bool { return e.Mark != trace.MarkAdvance })
}

// NextVersion returns the version at which the view has yet to be held, if there is one. None is needed
// for an operator that was not served the old object, or that has done its harm.
func (c StaleCase) NextVersion() (uint64, bool) {
	done := len(c.advances())
	if _, exposed := c.staleRead(); !exposed || c.deletedWhileHeld() || done >= len(c.LaterVersions) {
		return 0, false
	}
	return c.LaterVersions[done], true
}

func (c StaleCase) deletedWhileHeld() bool {
	_, deleted := c.held().First(func(e trace.Entry) bool { return removes(e) && len(c.targets(e)) > 0 })
	return deleted
}

// heldThroughout returns nil if the view went through the later versions, up to the one that probe read.
func (c StaleCase) heldThroughout(probe trace.Entry) error {
	if version, left := c.NextVersion(); left {
		return fmt.Errorf("the view was never held at version %d of the old %s", version, c.Database)
	}
	done := min(len(c.advances()), len(c.LaterVersions))
	if old, _ := probe.Object(c.OldUID); done > 0 && old.Version != strconv.FormatUint(c.LaterVersions[done-1], 10) {
		return fmt.Errorf("the view did not move to version %d: the harness's own list was served version %s", c.LaterVersions[done-1], old.Version)
	}
	return nil
}
