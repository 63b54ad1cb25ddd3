// Package live keeps logs where the user can read them while a run goes on. They are no part of the
// evidence, so a failure to write one is not reported.
package live

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"syscall"

	"github.com/assay/assay/internal/host/sudo"
)

// Folder holds the live logs of one run, for the invoking user alone.
type Folder struct {
	// root keeps a harness that runs under sudo from following the user's links out of the folder.
	root     *os.Root
	remover  *exec.Cmd
	lifeline io.Closer
}

// Open makes a folder inside parent, which lasts until Close or the end of this process.
func Open(parent string) (*Folder, error) {
	dir, err := os.MkdirTemp(parent, "assay-live-")
	if err != nil {
		return nil, err
	}
	// A log may hold a secret that is not yet known to be one, so the folder must go after a kill -9
	// too. Any end of this process closes the remover's input.
	f := &Folder{remover: exec.Command("/bin/sh", "-c", `read -r _; exec rm -rf -- "$0"`, dir)}
	f.remover.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if f.lifeline, err = f.remover.StdinPipe(); err == nil {
		err = f.remover.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if f.root, err = os.OpenRoot(dir); err != nil {
		return nil, errors.Join(err, f.remove())
	}
	f.give(".")
	return f, nil
}

// Dir returns the folder's path.
func (f *Folder) Dir() string { return f.root.Name() }

// Close removes the folder.
func (f *Folder) Close() error { return errors.Join(f.root.Close(), f.remove()) }

func (f *Folder) remove() error { return errors.Join(f.lifeline.Close(), f.remover.Wait()) }

func (f *Folder) give(name string) {
	if user, ok := sudo.Invoker(); ok {
		_ = f.root.Lchown(name, user.UID, user.GID)
	}
}

// create makes a new file, and the folders above it.
func (f *Folder) create(name string) (*os.File, error) {
	if err := f.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := f.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	for ; err == nil && name != "."; name = path.Dir(name) {
		f.give(name)
	}
	return file, err
}
