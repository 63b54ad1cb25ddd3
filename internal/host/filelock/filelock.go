// Package filelock takes locks that a child process can inherit. A lock is an open file,
// and lasts until every process that has the file has closed it or ended.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// ErrHeld says that another holder has the lock.
var ErrHeld = errors.New("the lock is held")

// Try locks path, making the file if need be, or returns ErrHeld.
func Try(path string) (*os.File, error) { return try(path, syscall.LOCK_EX) }

func try(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrHeld
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// Wait locks path as soon as it is free. It polls, because a blocked flock cannot be cancelled.
func Wait(ctx context.Context, path string) (*os.File, error) {
	return wait(ctx, path, syscall.LOCK_EX)
}

func wait(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		file, err := try(path, how)
		if !errors.Is(err, ErrHeld) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the lock %s: %w", path, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Share locks path beside other sharers, as soon as nobody has it from Try or Wait.
func Share(ctx context.Context, path string) (*os.File, error) {
	return wait(ctx, path, syscall.LOCK_SH)
}
