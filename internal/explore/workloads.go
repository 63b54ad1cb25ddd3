// Package explore looks for stale-state and crash bugs. It runs a profile's workloads without a fault,
// derives plans from what the operator read and wrote, and tries them. It knows no operator by name.
package explore

import (
	"slices"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// usual are the workloads that need only the operations that most profiles have.
var usual = []workload.Workload{
	{Name: "recreate", Steps: []workload.Step{{Operation: sdk.OpCreate, Members: 1}, {Operation: sdk.OpDelete}, {Operation: sdk.OpCreate}}},
	{Name: "resize", Steps: []workload.Step{{Operation: sdk.OpCreate, Members: 3}, {Operation: sdk.OpScale, Members: 1}, {Operation: sdk.OpScale, Members: 3}}},
}

// Workloads returns the usual workloads that a profile can run and does not replace, and then its own.
func Workloads(s *subject.Subject) []workload.Workload {
	return append(slices.DeleteFunc(slices.Clone(usual), func(w workload.Workload) bool {
		return w.Validate(s.OperationNames()) != nil || slices.ContainsFunc(s.Workloads, func(own workload.Workload) bool { return own.Name == w.Name })
	}), s.Workloads...)
}
