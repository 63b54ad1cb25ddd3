package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Engine is what is known of a healthy set's versions. Each is a release series, such as "8.0".
type Engine struct {
	Running       []string // by member
	Compatibility string   // MongoDB's feature compatibility version
	Settled       string   // what ran when the last upgrade was complete, if that was recorded
	Limit         string   // the spec's feature compatibility version, if it has one
}

// Next returns the feature compatibility version to raise the set to, if any, and what to record as Settled.
//
// Unless the spec asks, only an upgrade that the operator has seen is finished. A version that was behind
// when it first looked, or that someone has lowered since, keeps a way back that is not the operator's to close.
func (e Engine) Next() (raiseTo, settled string) {
	running := e.Running[0]
	if slices.ContainsFunc(e.Running, func(series string) bool { return series != running }) {
		return "", e.Settled
	}
	settled = e.Settled
	if settled == "" || e.Compatibility == running {
		settled = running
	}
	wanted := e.Limit != "" || older(settled, running)
	if wanted && older(e.Compatibility, running) && !older(e.Limit, running) {
		raiseTo = running
	}
	return raiseTo, settled
}

// older is false if either is no version.
func older(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.LessThan(second)
}
