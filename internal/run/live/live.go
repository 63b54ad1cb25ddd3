// Package live keeps logs where the user can read them while a run goes on. They are no part of the
// evidence, so a failure to write one is not reported.
package live

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/assay/assay/internal/host/sudo"
	"github.com/assay/assay/internal/run/secrets"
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

const flushInterval = time.Second

// Logs are the live logs of one scenario. A nil one keeps nothing.
type Logs struct {
	folder  *Folder
	dir     string
	secrets *secrets.Set
	stop    chan struct{}
	stopped chan struct{}

	mu      sync.Mutex
	pending map[string][]byte

	// files and redactedFor, the number of secrets that they were searched for, belong to flush.
	files       map[string]*os.File
	redactedFor int
}

// Logs starts the logs in dir, which the caller must Close. A nil folder gives nil.
func (f *Folder) Logs(dir string, known *secrets.Set) *Logs {
	if f == nil {
		return nil
	}
	l := &Logs{
		folder: f, dir: dir, secrets: known, stop: make(chan struct{}), stopped: make(chan struct{}),
		pending: map[string][]byte{}, files: map[string]*os.File{},
	}
	go l.keep()
	return l
}

// Append adds text to a log, where it shows within a second.
func (l *Logs) Append(name string, text []byte) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending[name] = append(l.pending[name], text...)
}

// Close writes what is pending. The files stay as long as their folder.
func (l *Logs) Close() {
	if l != nil {
		close(l.stop)
		<-l.stopped
	}
}

func (l *Logs) keep() {
	defer close(l.stopped)
	for tick := time.Tick(flushInterval); ; {
		select {
		case <-tick:
			l.flush()
		case <-l.stop:
			l.flush()
			for _, file := range l.files {
				_ = file.Close()
			}
			return
		}
	}
}

func (l *Logs) flush() {
	if known := l.secrets.Len(); known != l.redactedFor {
		l.redactedFor = known
		for _, file := range l.files {
			l.redactAgain(file)
		}
	}
	for name, text := range l.take() {
		if l.files[name] == nil {
			file, err := l.folder.create(path.Join(l.dir, name))
			if err != nil {
				continue
			}
			l.files[name] = file
		}
		_, _ = l.secrets.Redact(l.files[name], bytes.NewReader(text))
	}
}

// take returns as much of each log's pending text as can be redacted without what is still to come.
func (l *Logs) take() map[string][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := map[string][]byte{}
	for name, text := range l.pending {
		if n := secrets.Complete(text); n > 0 {
			taken[name], l.pending[name] = text[:n], bytes.Clone(text[n:])
		}
	}
	return taken
}

// redactAgain takes out a secret that was logged before it became known.
func (l *Logs) redactAgain(file *os.File) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return
	}
	var clean bytes.Buffer
	if found, err := l.secrets.Redact(&clean, file); (err != nil || len(found) > 0) && file.Truncate(0) == nil {
		_, _ = file.Write(clean.Bytes())
	}
}
