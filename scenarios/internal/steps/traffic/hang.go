package traffic

import (
	"context"
	"errors"

	"github.com/assay/assay/scenarios/sdk"
)

// Hang is a pause that a liveness probe may end, as it would end a real hang.
type Hang struct {
	sdk.Fault
	// Restarted says that one did.
	Restarted bool
}

// Confirm takes such an end for proof.
func (h *Hang) Confirm(ctx context.Context) error {
	err := h.Fault.Confirm(ctx)
	if h.Restarted = errors.Is(err, sdk.ErrRestarted); h.Restarted {
		return nil
	}
	return err
}

// AwaitSuccessor returns the host that confirms writes once the primary is paused. That is the primary's own if it was restarted in time.
func (tr *Session) AwaitSuccessor(ctx context.Context) (host string, err error) {
	return tr.awaitWriter(ctx, "")
}
