package lab

import (
	"context"
	"errors"
	"os"

	"github.com/assay/assay/internal/host/filelock"
)

func usersLock(name string) string { return recordOf(name).file("users.lock") }

// Join marks a running lab as in use until the file is closed. It waits while another run has reserved it.
func Join(ctx context.Context, name string) (*os.File, error) {
	return filelock.Share(ctx, usersLock(name))
}

// Reserve keeps other runs off a running lab until the file is closed. It fails if one has joined.
func Reserve(name string) (*os.File, error) {
	lock, err := filelock.Try(usersLock(name))
	if errors.Is(err, filelock.ErrHeld) {
		err = errors.New("another run is using the lab " + name)
	}
	return lock, err
}
