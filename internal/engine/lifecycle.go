package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/scenarios/sdk"
)

// Lifecycle is about what a member keeps from one start to the next.
type Lifecycle interface {
	// FileMarks returns, by host, something that each member's files have and a copy of them would lack.
	FileMarks(ctx context.Context) (map[string]string, error)
	// KeptFiles returns a Violation for each member whose files lack their mark. excused are the pods
	// that lack it too, and had good reason to copy another member.
	KeptFiles(ctx context.Context, marks map[string]string) (excused []string, err error)
	// Initialized returns nil if a member answers as part of a database. The error wraps ErrBlank if it
	// answers as a new server does.
	Initialized(ctx context.Context, m sdk.Member) error
	// Term returns a number that grows by at least one whenever a member is made the primary.
	Term(ctx context.Context, primary sdk.Member) (int64, error)
	// Started returns when a member's server started. It is zero if the server always ends with its container.
	Started(ctx context.Context, m sdk.Member) (time.Time, error)
	// Version returns what a member runs.
	Version(ctx context.Context, m sdk.Member) (Version, error)
	// MixesMajors says whether members of two major versions replicate, so that one can follow the other in a roll.
	MixesMajors() bool
}

// ErrBlank is a member that has started without its data.
var ErrBlank = errors.New("it is as a new server is")

// Version is what one member says of its versions.
type Version struct {
	Major, Minor int
	// Compatibility is MongoDB's feature compatibility version, and Target the one that it is changing to, if any.
	Compatibility, Target string
}

// Series returns the major and the minor version.
func (v Version) Series() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }
