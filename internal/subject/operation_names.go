package subject

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// BuiltinOperation is how the built-in scenarios use an operation.
type BuiltinOperation struct {
	// Suite is the first suite that asks for it. A profile of an older one may use the name as its own.
	Suite int
	// Params are the keys of .Params that they give it.
	Params []string
	// Creates says that it makes what it applies. Another may apply a part of an object that exists.
	Creates bool
	// NeedsStore says that none asks for it without a store.
	NeedsStore bool
	// NeedsMembers says that it cannot be done with a member that never runs, and RunsJob that a Job may do its work.
	NeedsMembers, RunsJob bool
}

var dnsParams = []string{"rootDomain", "server", "zone", "keyName", "keySecret"}

var builtinOperations = map[string]BuiltinOperation{
	sdk.OpCreate:   {Creates: true, NeedsMembers: true},
	sdk.OpDelete:   {},
	sdk.OpScale:    {NeedsMembers: true},
	sdk.OpRenew:    {NeedsMembers: true},
	sdk.OpRotateCA: {NeedsMembers: true},
	sdk.OpBind:     {Params: []string{"binding"}, Creates: true},
	sdk.OpUnbind:   {Params: []string{"binding"}},

	sdk.OpChangeImage:        {NeedsMembers: true},
	sdk.OpChangeCPU:          {Params: []string{"cpu"}, NeedsMembers: true},
	sdk.OpRaiseCompatibility: {Params: []string{"version"}, NeedsMembers: true},
	sdk.OpGrowVolumes:        {Params: []string{"size"}, NeedsMembers: true},

	sdk.OpStore:   {Creates: true, NeedsStore: true},
	sdk.OpBackup:  {Params: []string{"backup"}, Creates: true, NeedsStore: true, NeedsMembers: true, RunsJob: true},
	sdk.OpRestore: {Params: []string{"restore", "backup", "source"}, Creates: true, NeedsStore: true, NeedsMembers: true, RunsJob: true},
	sdk.OpInspect: {Params: []string{"restore"}, NeedsStore: true},

	sdk.OpBackupRetrying: {Params: []string{"backup"}, NeedsStore: true},
	sdk.OpPlanKeeping:    {Params: []string{"plan", "seconds", "keep"}, Creates: true, NeedsStore: true},
	sdk.OpPlanSuspend:    {Params: []string{"plan", "seconds", "keep"}, NeedsStore: true},

	sdk.OpPlan:           {Params: []string{"plan", "seconds"}, Creates: true, NeedsStore: true},
	sdk.OpPlanStopped:    {Params: []string{"plan", "seconds"}, NeedsStore: true},
	sdk.OpBackupOrphaned: {Params: []string{"backup"}, NeedsStore: true},
	sdk.OpObstruct:       {Creates: true},
	sdk.OpUnobstruct:     {},
	sdk.OpCreateFailing:  {Creates: true},
	sdk.OpCreateRetrying: {Creates: true},
	sdk.OpDeleteFailing:  {NeedsStore: true},

	sdk.OpCreateRetained:      {Suite: 2, Params: []string{"previousUID"}, Creates: true, NeedsMembers: true},
	sdk.OpCreateShortLived:    {Suite: 2, Creates: true, NeedsMembers: true},
	sdk.OpChangePassword:      {Suite: 2, Params: []string{"password"}, NeedsMembers: true},
	sdk.OpChangeAdminPassword: {Suite: 2, Params: []string{"password"}, NeedsMembers: true},

	sdk.OpPublish:   {Params: dnsParams, Creates: true},
	sdk.OpUnpublish: {Params: dnsParams},

	sdk.OpAfterUpgrade: {NeedsMembers: true},
}

// Builtin returns the zero value for an operation that is a profile's own.
func Builtin(operation string) BuiltinOperation { return builtinOperations[operation] }

// builtin finds an operation among those of the profile's suite.
func (p Profile) builtin(operation string) (BuiltinOperation, bool) {
	use, ok := builtinOperations[operation]
	return use, ok && use.Suite <= max(p.Suite, 1)
}

// IsBuiltin says whether the built-in scenarios know an operation.
func IsBuiltin(operation string) bool {
	_, known := builtinOperations[operation]
	return known
}

// checkOperationName refuses what looks like a slip in a built-in name, since the scenarios would pass
// that operation by. Any other name is the profile's own, for a workload or for a scenario of the user's.
func (p Profile) checkOperationName(name string) error {
	_, builtin := builtinOperations[name]
	if _, used := p.paramsInWorkloads(name); builtin || used {
		return nil
	}
	for _, meant := range slices.Sorted(maps.Keys(builtinOperations)) {
		if _, known := p.builtin(meant); known && isSlip(name, meant) {
			return fmt.Errorf("unknown operation; did you mean %q? An operation of your own needs a name that differs more", meant)
		}
	}
	return nil
}

// isSlip allows for case and hyphens, and for one wrong letter or two swapped ones.
func isSlip(name, meant string) bool {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	a, b := plain(strings.ToLower(name)), plain(meant)
	edits := levenshtein.ComputeDistance(a, b)
	return edits <= 1 || edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

var fieldName = regexp.MustCompile(`\.(\w+)`)

// paramsOf returns the keys of .Params that an operation will be given.
func (p Profile) paramsOf(name string) []string {
	if builtin, ok := p.builtin(name); ok {
		return builtin.Params
	}
	params, used := p.paramsInWorkloads(name)
	if used {
		return params
	}
	// Only the user's scenario knows, so any field that the templates name may be one.
	o := p.Operations[name]
	for _, match := range fieldName.FindAllStringSubmatch(fmt.Sprintln(o.Apply, o.Patch, o.Delete, o.With, p.Database.Resource), -1) {
		params = append(params, match[1])
	}
	return params
}

// OperationNames returns the names of the profile's operations, in order.
func (p Profile) OperationNames() []string { return slices.Sorted(maps.Keys(p.Operations)) }

// paramsInWorkloads returns the Params that the workloads give an operation, if any uses it.
func (p Profile) paramsInWorkloads(operation string) (params []string, used bool) {
	for _, w := range p.Workloads {
		for _, step := range w.Steps {
			if step.Operation == operation {
				params, used = slices.AppendSeq(params, maps.Keys(step.Params)), true
			}
		}
	}
	return params, used
}

func (v *validator) workloads() {
	for i, w := range v.Workloads {
		place := fmt.Sprintf("workloads[%d]", i)
		v.note(place, w.Validate(v.OperationNames()))
		if slices.ContainsFunc(v.Workloads[:i], func(other workload.Workload) bool { return other.Name == w.Name }) {
			v.note(place, fmt.Errorf("another is named %q too", w.Name))
		}
		v.note(place, v.TrySteps(w))
	}
}

// TrySteps reports the steps whose templates cannot be rendered, such as for want of a parameter.
func (s *Subject) TrySteps(w workload.Workload) error {
	var errs []error
	for i, step := range w.Steps {
		o := s.Operations[step.Operation]
		values := Values{
			Namespace: "namespace", Companion: "companion", Images: s.Images, Name: "name", Members: w.Members(i + 1), Serial: 1, Params: step.Params,
		}
		for _, t := range []Template{o.Apply, o.Patch, o.Delete} {
			if _, err := s.Objects(t, values); err != nil {
				errs = append(errs, fmt.Errorf("step %d, %s: %w", i+1, step, err))
			}
		}
	}
	return errors.Join(errs...)
}
