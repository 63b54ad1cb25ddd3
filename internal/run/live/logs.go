package live

import (
	"bytes"
	"io"
	"os"
	"path"
	"sync"
	"time"

	"github.com/assay/assay/internal/run/secrets"
)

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
