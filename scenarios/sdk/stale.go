package sdk

import "context"

// StaleOptions are the choices of Fixture.StaleView.
type StaleOptions struct {
	// RefuseStreaming has the apiserver refuse streaming lists, as Kubernetes 1.31 and 1.33 do. An informer
	// then falls back to a list that may be served from an out-of-date cache.
	RefuseStreaming bool
}

// StaleView tests an operator that restarts against an out-of-date apiserver, which still shows a
// database that has since been deleted and created again.
//
// Create one database, call FreezeAtDelete, and create the database again under the same name. Then
// call RestartOperator, Release and Finish, and judge. A StaleView is not safe for concurrent use.
type StaleView interface {
	// FreezeAtDelete does the operation delete, freezes the view at the event that began the deletion,
	// and waits until the database's objects are gone. The running operator sees nothing stale.
	FreezeAtDelete(ctx context.Context, args Args) error
	// RestartOperator restarts the operator against the frozen view, and returns once it has had its
	// chance to act. From here on the new database's objects are watched, so leave them alone until Finish.
	RestartOperator(ctx context.Context) error
	// Release lets the view catch up, and waits until the operator has seen the new database and has
	// had its chance to act on that. If it does not, the error is a *Stall.
	Release(ctx context.Context) error
	// Finish leaves a running operator with a fresh view, even if ctx has ended, and saves the recording.
	// A scenario calls it before it returns. A second call does nothing.
	Finish(ctx context.Context) error

	// Served, NoWrongfulDelete and NoWrongfulWrite are judges for T.Check. Harm is a Violation as soon
	// as it is seen, but none of them passes before Finish.
	//
	// Served passes if the stale object reached the operator, or if the operator reads in a way that
	// cannot be served the past.
	Served() (observed string, err error)
	// NoWrongfulDelete passes if none of the new database's objects was deleted.
	NoWrongfulDelete() (observed string, err error)
	// NoWrongfulWrite passes if none of them was scaled down, re-owned or overwritten.
	NoWrongfulWrite() (observed string, err error)

	// Observed returns what was seen of the two databases so far.
	Observed() StaleObservations
	// Reachable returns nil if the API proxy still answers. Without it, a *Stall is not the operator's fault.
	Reachable(ctx context.Context) error
}

// StaleObservations are facts for a scenario's own checks.
type StaleObservations struct {
	// HadFinalizer says that the old custom resource was held up by a finalizer when it was deleted.
	HadFinalizer bool
	// NewUID is that of the new custom resource, from RestartOperator on.
	NewUID string
	// DeletedClaims describes the new database's PVCs that were deleted, or marked for it, since then.
	DeletedClaims []string
}
