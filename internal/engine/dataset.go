package engine

import (
	"context"
	"errors"
	"regexp"

	"github.com/assay/assay/scenarios/sdk"
)

// Backups is about the data by which a backup and its restore are judged.
type Backups interface {
	// OpenDataset returns a client with the admin's account that lasts as long as ctx. Without a host it reaches the primary.
	OpenDataset(ctx context.Context, host string) (Dataset, error)
	// Archive is nil for a database that sends no log to the store of its backups.
	Archive() Archive
}

// Archive is the log that a database keeps sending to the store, beside its backups.
type Archive interface {
	// AwaitArchived returns once every confirmed write is in the store.
	AwaitArchived(ctx context.Context) error
	// Segments matches the keys of the objects that are pieces of the log.
	Segments() *regexp.Regexp
}

// Dataset is what the scenario recovery puts into a database, and looks for in a restored one.
type Dataset interface {
	Seeded
	Numbered
	Readers
	Databases
	// Dump is nil for a database whose dumps cannot be broken off.
	Dump() Dump
}

// Aspect is one thing that a restore must keep.
type Aspect int

// The aspects. Structures are such as views and partitions, and rules are validators or constraints.
const (
	AspectData Aspect = iota
	AspectIndexes
	AspectStructures
	AspectRules
	AspectSequences
)

// Seeded is the part of a data set that does not change during a backup.
type Seeded interface {
	Seed(ctx context.Context) error
	// WriteLate adds the record that Contents.WithLate has.
	WriteLate(ctx context.Context) error
	// WriteOwn is for a database that was not seeded. It writes to a set that the seed has too, and to one that it has not.
	WriteOwn(ctx context.Context) error
	Read(ctx context.Context) (Contents, error)
	// Judge compares what was read of a restored database with what it should hold, and may try that database's rules.
	Judge(ctx context.Context, a Aspect, want, got Contents) (observed string, err error)
	// Sets names all collections or tables of the data set that are there.
	Sets(ctx context.Context) ([]string, error)
	// Clear removes the data set from the application's database.
	Clear(ctx context.Context) error
}

// Contents are what Seeded.Read has found. They compare only with those of the same engine.
type Contents interface {
	WithLate() Contents
	HasLate() bool
	// UnchangedIn returns a Violation for any difference, and KeptIn for one in the data or the given aspects.
	UnchangedIn(got Contents) error
	KeptIn(got Contents, aspects []Aspect) error
	// Replaced judges a restore of these contents over what WriteOwn wrote.
	Replaced(before, after Contents) (observed string, err error)
}

// One of the two sets of numbers has ballast, which no compression shrinks. That makes it slow to copy, so
// a backup that merely copies each set in its own time sees them at different moments.
const (
	BallastRecords = 128
	BallastBytes   = 64 << 10
)

// Numbered is the part of a data set that changes. Even numbers go to one set and odd ones to the other.
// The ballast has negative numbers, and its first record, the stamp, counts the others.
type Numbered interface {
	// StartNumbers writes the ballast, and the numbers below count.
	StartNumbers(ctx context.Context, count int) error
	// WithPairs gives use a function that writes a number, the next one and the stamp, each after the other or in one transaction.
	WithPairs(ctx context.Context, use func(write func(first int, transaction bool) error) error) error
	// Numbers returns those of both sets, sorted.
	Numbers(ctx context.Context) ([]int, error)
	Stamp(ctx context.Context) (int, error)
	// WriteMark replaces the one mark. ReadMark returns the zero value if there is none.
	WriteMark(ctx context.Context, m Mark) error
	ReadMark(ctx context.Context) (Mark, error)
}

// Mark tells from which database a backup was taken, and when.
type Mark struct {
	Database string
	Number   int
}

// Readers is about accounts that may read the data set.
type Readers interface {
	CreateReader(ctx context.Context, account sdk.Account) error
	ChangeReader(ctx context.Context, account sdk.Account) error
	// Accounts names every account, and not only readers.
	Accounts(ctx context.Context) ([]string, error)
	// ReadAs reads over a new connection. Finding nothing is no error.
	ReadAs(ctx context.Context, account sdk.Account) error
}

// ErrAbsent is for a database that holds nothing of what was put into it.
var ErrAbsent = errors.New("it is absent")

// Databases is about the other databases of the same servers.
type Databases interface {
	// FurtherDatabases returns names that a careless filter takes for the application's database, or for the engine's own.
	FurtherDatabases() []string
	// FillDatabase puts a value of every type into a database, as Seed does into the application's.
	FillDatabase(ctx context.Context, name string) error
	// HoldsDatabase returns ErrAbsent, or a Violation if the values differ.
	HoldsDatabase(ctx context.Context, name string) error
	// Empty is Clear for the further databases too.
	Empty(ctx context.Context) error
}

// Dump is about the bulk, a set that is too large for a dump to read at once.
type Dump interface {
	FillBulk(ctx context.Context) error
	// BreakOff ends a query that is in the middle of the bulk, and says what it did. Without such a query it says nothing.
	BreakOff(ctx context.Context) (struck string, err error)
	// TrimBulk leaves only its first and last records, which HoldsEndsOfBulk looks for.
	TrimBulk(ctx context.Context) error
	HoldsEndsOfBulk(ctx context.Context) error
}
