package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/assay/assay/internal/host/sudo"
)

// lockWait bounds the wait for another run, which holds the lock only to append one line.
const lockWait = time.Minute

// outDir is the folder that runs share, with its attempt chain and its latest link.
type outDir struct{ path string }

// withChain calls use with the checked chain and its file, while no other run can append.
func (o outDir) withChain(use func(*chain, *os.File) error) error {
	path := filepath.Join(o.path, attemptsFile)
	file, err := openChain(path)
	if err != nil {
		return err
	}
	defer file.Close()

	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(path)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s, which another run may be holding: %w", path, err)
	}

	data, err := readLimited(file, maxChainSize)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	c, err := parseChain(data)
	if err != nil {
		return fmt.Errorf("%s: %w; restore the file, or use another output folder", path, err)
	}
	return use(c, file)
}

func openChain(path string) (*os.File, error) {
	file, err := createNew(path)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
}

// append adds rec to the chain, durably, and returns the chain that ends with it.
func (o outDir) append(rec record) (*chain, error) {
	var extended *chain
	err := o.withChain(func(c *chain, file *os.File) error {
		line, err := c.extend(rec)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		if _, err := file.Write(line); err != nil {
			return err
		}
		extended = c
		return file.Sync()
	})
	if err != nil {
		return nil, fmt.Errorf("record the attempt's %s: %w", rec.Event, err)
	}
	return extended, nil
}

// pointLatest moves the latest link in one step. It is relative, so that the folder can be moved.
func (o outDir) pointLatest(id string) error {
	link, temp := filepath.Join(o.path, latestLink), filepath.Join(o.path, "."+latestLink+"-"+id)
	if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return fmt.Errorf("%s is not a link, so it was left as it is: move it away", link)
	}
	if err := os.Symlink(id, temp); err != nil {
		return err
	}
	if err := errors.Join(sudo.Give(temp), os.Rename(temp, link)); err != nil {
		_ = os.Remove(temp)
		return err
	}
	return syncDir(o.path)
}

// createNew makes a file that must not exist yet, for the invoking user.
func createNew(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	if err := sudo.Give(path); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some file systems cannot sync a folder, and the files in it have been synced already.
	_ = dir.Sync()
	return nil
}
