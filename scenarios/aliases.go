package scenarios

import (
	"context"
	"time"

	"github.com/assay/assay/scenarios/sdk"
)

// These are the types of package sdk, which documents them.
//
//nolint:revive // an alias has the comment of its type
type (
	Agent        = sdk.Agent
	AgentPod     = sdk.AgentPod
	Args         = sdk.Args
	Bucket       = sdk.Bucket
	Database     = sdk.Database
	Declarations = sdk.Declarations
	Environment  = sdk.Environment
	Fault        = sdk.Fault
	Faults       = sdk.Faults
	Fixture      = sdk.Fixture
	Member       = sdk.Member
	Metrics      = sdk.Metrics
	Miscount     = sdk.Miscount
	Operation    = sdk.Operation
	Recorder     = sdk.Recorder
	Refusal      = sdk.Refusal
	Scenario     = sdk.Scenario
	Stall        = sdk.Stall
	Store        = sdk.Store
	StaleOptions = sdk.StaleOptions
	StaleView    = sdk.StaleView
	T            = sdk.T
)

// These are the constants of package sdk.
const (
	LabelApplication = sdk.LabelApplication
	RefusedNotEmpty  = sdk.RefusedNotEmpty
	RefusedDamaged   = sdk.RefusedDamaged
	OpCreate         = sdk.OpCreate
	OpDelete         = sdk.OpDelete
	OpScale          = sdk.OpScale
	OpRenew          = sdk.OpRenew
	OpRotateCA       = sdk.OpRotateCA
	OpBind           = sdk.OpBind
	OpUnbind         = sdk.OpUnbind
	OpStore          = sdk.OpStore
	OpBackup         = sdk.OpBackup
	OpRestore        = sdk.OpRestore
	OpInspect        = sdk.OpInspect
	OpPlan           = sdk.OpPlan
	OpPlanStopped    = sdk.OpPlanStopped
	OpBackupOrphaned = sdk.OpBackupOrphaned
	OpObstruct       = sdk.OpObstruct
	OpUnobstruct     = sdk.OpUnobstruct
	OpCreateFailing  = sdk.OpCreateFailing
	OpCreateRetrying = sdk.OpCreateRetrying
	OpDeleteFailing  = sdk.OpDeleteFailing
	OpPublish        = sdk.OpPublish
	OpUnpublish      = sdk.OpUnpublish
)

// Await is [sdk.Await].
func Await(ctx context.Context, what string, within time.Duration, try func(context.Context) error) error {
	return sdk.Await(ctx, what, within, try)
}

// NewRecorder is [sdk.NewRecorder].
func NewRecorder(scenario string, env Environment, onStep func(step string)) *Recorder {
	return sdk.NewRecorder(scenario, env, onStep)
}

// Under is [sdk.Under].
func Under(ctx context.Context, observe func() error, faults ...Fault) error {
	return sdk.Under(ctx, observe, faults...)
}

// Violation is [sdk.Violation].
func Violation(format string, args ...any) error { return sdk.Violation(format, args...) }
