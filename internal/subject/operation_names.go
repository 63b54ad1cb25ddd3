package subject

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/assay/assay/scenarios/sdk"
)

// BuiltinOperation is how the built-in scenarios use an operation.
type BuiltinOperation struct {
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

	sdk.OpStore:   {Creates: true, NeedsStore: true},
	sdk.OpBackup:  {Params: []string{"backup"}, Creates: true, NeedsStore: true, NeedsMembers: true, RunsJob: true},
	sdk.OpRestore: {Params: []string{"restore", "backup"}, Creates: true, NeedsStore: true, NeedsMembers: true, RunsJob: true},
	sdk.OpInspect: {Params: []string{"restore"}, NeedsStore: true},

	sdk.OpPlan:           {Params: []string{"plan", "seconds"}, Creates: true, NeedsStore: true},
	sdk.OpPlanStopped:    {Params: []string{"plan", "seconds"}, NeedsStore: true},
	sdk.OpBackupOrphaned: {Params: []string{"backup"}, NeedsStore: true},
	sdk.OpObstruct:       {Creates: true},
	sdk.OpUnobstruct:     {},
	sdk.OpCreateFailing:  {Creates: true},
	sdk.OpCreateRetrying: {Creates: true},
	sdk.OpDeleteFailing:  {NeedsStore: true},

	sdk.OpPublish:   {Params: dnsParams, Creates: true},
	sdk.OpUnpublish: {Params: dnsParams},
}

// Builtin returns the zero value for an operation that is a profile's own.
func Builtin(operation string) BuiltinOperation { return builtinOperations[operation] }

// checkOperationName refuses what looks like a slip in a built-in name, since the scenarios would pass
// that operation by. Any other name is the profile's own, for a workload or for a scenario of the user's.
func (p Profile) checkOperationName(name string) error {
	_, builtin := builtinOperations[name]
	if _, used := p.paramsInWorkloads(name); builtin || used {
		return nil
	}
	for _, meant := range slices.Sorted(maps.Keys(builtinOperations)) {
		if isSlip(name, meant) {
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
	if builtin, ok := builtinOperations[name]; ok {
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
