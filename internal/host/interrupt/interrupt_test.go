//go:build unix

package interrupt

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func raise(ctx context.Context) {
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	<-ctx.Done()
}

func TestWorkThatHoldsIsWaitedFor(t *testing.T) {
	cleaned := errors.New("cleaned up")
	for range 20 {
		interrupted, err := Watch(func(ctx context.Context) error {
			if _, err := Hold(ctx); err != nil {
				return err
			}
			raise(ctx)
			return errors.Join(cleaned, os.WriteFile(t.TempDir()+"/evidence", nil, 0o600))
		})
		assert.True(t, interrupted)
		assert.ErrorIs(t, err, cleaned)
	}
}

func TestOtherWorkIsAbandonedAndCanHoldNoMore(t *testing.T) {
	late := make(chan error)
	interrupted, err := Watch(func(ctx context.Context) error {
		release, err := Hold(ctx)
		if err != nil {
			return err
		}
		release()
		raise(ctx)
		_, err = Hold(ctx)
		late <- err
		return nil
	})
	assert.True(t, interrupted)
	if assert.ErrorIs(t, err, ErrAbandoned) {
		assert.ErrorIs(t, <-late, context.Canceled)
	}
}
