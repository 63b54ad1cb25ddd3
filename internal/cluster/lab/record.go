package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/host/filelock"
)

// recordsDir has a record of each lab on the machine. It survives a reboot, as a lab's folder does.
const recordsDir = "/var/lib/assay"

// ErrNotRunning says that no lab of that name is running.
var ErrNotRunning = errors.New("no lab of that name is running")

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// CheckName refuses a name that a lab cannot have.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a lab: use up to 40 lower-case letters, digits and hyphens, with no hyphen first", name)
	}
	return nil
}

// record is a folder that is written before anything else of a lab exists, and removed last. The
// supervisor holds its lock, so a record whose lock is free lists leftovers.
type record string

func recordOf(name string) record { return record(filepath.Join(recordsDir, name)) }

func (r record) file(name string) string { return filepath.Join(string(r), name) }
func (r record) socket() string          { return r.file("control.sock") }

// withRecords runs f while no other process makes, inspects or removes a record.
func withRecords(ctx context.Context, f func() error) error {
	if err := requireRoot(); err != nil {
		return err
	}
	if err := os.MkdirAll(recordsDir, 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, filepath.Join(recordsDir, ".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	return f()
}

// claim writes the record and returns its lock.
func (r record) claim(s spec) (*os.File, error) {
	if err := os.Mkdir(string(r), 0o700); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("a lab named %q is already there; end it with `assay lab down --name %s`", s.Name, s.Name)
	} else if err != nil {
		return nil, err
	}
	content, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if err := renameio.WriteFile(r.file("spec.json"), content, 0o600, renameio.WithTempDir(string(r))); err != nil {
		return nil, err
	}
	return filelock.Try(r.file("lock"))
}

func (r record) spec() (spec, error) {
	var s spec
	content, err := os.ReadFile(r.file("spec.json"))
	if err == nil {
		err = json.Unmarshal(content, &s)
	}
	return s, err
}

func (r record) running() (bool, error) {
	lock, err := filelock.Try(r.file("lock"))
	switch {
	case err == nil:
		return false, lock.Close()
	case errors.Is(err, filelock.ErrHeld):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	}
	return false, err
}

// sweep removes what a lab has left, unless it is running. It reports whether the lab is gone.
func (r record) sweep(ctx context.Context) (bool, error) {
	if running, err := r.running(); running || err != nil {
		return false, err
	}
	s, err := r.spec()
	if err == nil {
		err = s.destroy(ctx)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("remove the leftovers listed in %s: %w", r, err)
	}
	return true, os.RemoveAll(string(r))
}

func sweepAll(ctx context.Context) ([]string, error) {
	entries, err := os.ReadDir(recordsDir)
	var removed []string
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		gone, sweepErr := recordOf(entry.Name()).sweep(ctx)
		if err = errors.Join(err, sweepErr); gone && sweepErr == nil {
			removed = append(removed, entry.Name())
		}
	}
	return removed, err
}

func runningSpec(name string) (s spec, err error) {
	if err := CheckName(name); err != nil {
		return s, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	err = withRecords(ctx, func() error {
		running, err := recordOf(name).running()
		if err != nil {
			return err
		}
		if !running {
			return fmt.Errorf("lab %q: %w; start it with `assay lab up --name %s`", name, ErrNotRunning, name)
		}
		s, err = recordOf(name).spec()
		return err
	})
	return s, err
}

// Clean removes the folders and cgroups of labs that are no longer running, and returns their names.
func Clean(ctx context.Context) (removed []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	err = withRecords(ctx, func() error {
		removed, err = sweepAll(ctx)
		return err
	})
	return removed, err
}

// Down ends a lab and returns once nothing of it is left, or returns ErrNotRunning.
func Down(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	r := recordOf(name)
	if err := withRecords(ctx, r.signal); err != nil {
		return fmt.Errorf("lab %q: %w", name, err)
	}
	return wait.Poll(ctx, fmt.Sprintf("lab %q to end", name), pollInterval, func(context.Context) error {
		return withRecords(ctx, func() error {
			gone, err := r.sweep(ctx)
			if err == nil && !gone {
				return errors.New("its supervisor is still running")
			}
			return err
		})
	})
}

// signal asks the supervisor to end the lab. While the lock is held, the saved PID is still its own.
func (r record) signal() error {
	if _, err := os.Stat(string(r)); errors.Is(err, fs.ErrNotExist) {
		return ErrNotRunning
	}
	if running, err := r.running(); !running {
		return err
	}
	content, err := os.ReadFile(r.file("pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(content))
	if err != nil || pid <= 0 {
		return fmt.Errorf("%s holds no PID", r.file("pid"))
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
