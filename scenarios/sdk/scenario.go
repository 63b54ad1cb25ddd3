// Package sdk is what a scenario is written with, built-in or not: the definition of a check, the
// fixture that the scenario acts on, and the recorder of its results.
package sdk

import (
	"context"
	"time"
)

// Scenario is a sequence of steps against an operator, with the checks that judge the result.
type Scenario struct {
	Name    string
	Summary string
	// Suite is the suite that a built-in scenario was taken from, and 0 for any other.
	Suite int
	// Checks are the ids that Run records. One that it never reaches is inconclusive.
	Checks []string
	// Definitions describe the checks, and may be empty. With sets both fields.
	Definitions []Check
	// Needs are the operations without which none of the checks can be made.
	Needs []string
	// Engines are the kinds of database that it can judge. With none, a scenario that needs data is
	// for MongoDB, and any other is for every engine.
	Engines []string
	// NeedsData says that none can be made without a database that Fixture.Database can find.
	NeedsData bool
	// NeedsPrevious starts it with the previous release installed, until it calls Fixture.UpgradeOperator.
	// It is skipped in a run that has no previous release.
	NeedsPrevious bool
	// StartsOperator leaves the operator stopped until Run starts it.
	StartsOperator bool
	// UsesOlderDatabase has the run pin the profile's image older-database, if it has one and the operation
	// change-image, and lets members run it. See Args.Image.
	UsesOlderDatabase bool
	// Heavy says that it loads the cluster as two others do, and so counts twice against --parallel.
	// Without that flag, it is scheduled like scaling, and any other like cluster.
	Heavy bool
	// Timeout bounds Run.
	Timeout time.Duration
	// Run takes the steps and records the checks. An error means that it could not go on, and
	// leaves the scenario inconclusive unless a check failed.
	Run func(ctx context.Context, t *T) error
}

// T is what a running scenario has.
type T struct {
	Fixture
	*Recorder
	// Seed is the source of all of the scenario's random choices.
	Seed uint64
	// Declared may be nil, for a profile that declares nothing.
	Declared Declarations
}

// Declarations are what a profile says that its operator promises in place of a check's default.
type Declarations interface {
	// Declares says whether the profile makes a declaration.
	Declares(name string) bool
	// BackupKeys returns the text that the keys of a database's backups hold, under own-bucket-layout.
	BackupKeys(args Args) (string, error)
}

// Declares says whether the profile makes a declaration, such as tls-optional.
func (t *T) Declares(name string) bool { return t.Declared != nil && t.Declared.Declares(name) }
