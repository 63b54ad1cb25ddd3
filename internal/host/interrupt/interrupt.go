// Package interrupt ends a command at Ctrl-C, SIGTERM or SIGHUP. A blocked read or a long computation
// cannot be cancelled, so the command is abandoned unless it has said that it must be waited for.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// ErrAbandoned is what Watch returns for work that it did not wait for.
var ErrAbandoned = errors.New("interrupted")

// holds is the key of a lock that each Hold shares, and that a signal takes for good.
type holds struct{}

// Watch calls work with a context that a signal ends. It returns when work does or, after a signal, as
// soon as nothing holds. work may then still be running, so the caller must end the process.
func Watch(work func(context.Context) error) (interrupted bool, err error) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	var lock sync.RWMutex
	ctx, stop := signal.NotifyContext(context.WithValue(context.Background(), holds{}, &lock), signals...)
	defer stop()

	ended := make(chan error, 2)
	forget := context.AfterFunc(ctx, func() {
		lock.Lock()
		ended <- ErrAbandoned
	})
	defer forget()
	go func() { ended <- work(ctx) }()
	err = <-ended
	return ctx.Err() != nil, err
}

// Hold makes Watch wait until release is called or the work returns. Call it before making anything that
// must be cleaned up, and heed ctx from then on. It fails if a signal has already come.
func Hold(ctx context.Context) (release func(), err error) {
	lock, watched := ctx.Value(holds{}).(*sync.RWMutex)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !watched:
		return func() {}, nil
	case !lock.TryRLock():
		return nil, context.Canceled
	}
	return lock.RUnlock, nil
}
