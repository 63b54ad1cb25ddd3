package engine

import (
	"context"
	"time"

	"github.com/assay/assay/internal/check"
)

// Histories stores the lists of numbers on which package workload records a history.
type Histories interface {
	// OpenLists returns a client with the application's account, which connects when it needs to.
	OpenLists(ListOptions) (Lists, error)
}

// ListOptions say where a client of lists goes.
type ListOptions struct {
	// Name is the collection or table.
	Name string
	// Host is one member's. Without it the client comes as an application does.
	Host string
	// Reconnect gives every operation a new connection. Connected, unless it is nil, is called for each.
	Reconnect bool
	Connected func()
}

// Lists is safe for concurrent use. It sends no operation twice.
type Lists interface {
	// Append adds a value to a list. The outcome is check.Failed only if the write cannot have taken effect.
	// member is the host that it went to, if it was sent.
	Append(ctx context.Context, key, value int64, ack Ack) (member string, outcome check.Outcome, err error)
	// Read returns a list as the primary has it. One that was never written is empty.
	Read(ctx context.Context, key int64) (member string, values []int64, err error)
	// Mark writes a marker. A member that shows it has caught up with every earlier write.
	Mark(ctx context.Context, marker string) error
	// ReadAll returns all lists of the member at Host, or an error while that lacks the marker.
	ReadAll(ctx context.Context, marker string) (check.MemberState, error)
	// Ping logs in, whatever the member's role.
	Ping(ctx context.Context) error
	// Close does not wait long for a member that may be paused.
	Close()
}

// Ack says when a write is confirmed. By default that is once it is as durable as the database promises.
type Ack struct {
	// Within, unless it is 0, is how long to wait for replicas before the write is refused as Unreplicated.
	Within time.Duration
	// Alone has the primary confirm it without any replica, so that a failover can undo it.
	Alone bool
}
