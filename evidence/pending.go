package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/assay/assay/internal/host/sudo"
)

// pendingFile is a file that is being written under a temporary name.
type pendingFile struct {
	w    *Writer
	rel  string
	temp *os.File

	mu   sync.Mutex
	done bool
	err  error
}

func (w *Writer) open(rel string) (*pendingFile, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := os.Lstat(w.path(rel)); err == nil || w.pending[rel] != nil {
		return nil, fmt.Errorf("write %s: %w", rel, fs.ErrExist)
	}
	w.temps++
	temp, err := createNew(w.path(fmt.Sprintf("%s/%d.part", unfinishedDir, w.temps)))
	if err != nil {
		w.lost[rel] = err
		return nil, fmt.Errorf("write %s: %w", rel, err)
	}
	w.pending[rel] = &pendingFile{w: w, rel: rel, temp: temp}
	return w.pending[rel], nil
}

// lose notes that rel is missing from the evidence, so that the run cannot pass without it.
func (w *Writer) lose(rel string, cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pending, rel)
	w.lost[rel] = cause
	return fmt.Errorf("write %s: %w", rel, cause)
}

func (w *Writer) put(rel string, data []byte) error {
	file, err := w.open(rel)
	if err != nil {
		return err
	}
	if _, err := file.temp.Write(data); err != nil {
		return file.drop(err)
	}
	return file.commit()
}

// putVital is put for files that are worth the reserve when the disk is full.
func (w *Writer) putVital(rel string, data []byte) error {
	err := w.put(rel, data)
	if errors.Is(err, syscall.ENOSPC) {
		w.reserve.release()
		return w.put(rel, data)
	}
	return err
}

// commit gives the file its name, once its content is on disk.
func (p *pendingFile) commit() error {
	path := p.w.path(p.rel)
	err := errors.Join(p.temp.Sync(), p.temp.Close())
	if err == nil {
		err = sudo.MkdirAll(filepath.Dir(path))
	}
	if err == nil {
		err = os.Rename(p.temp.Name(), path)
	}
	if err != nil {
		return p.drop(err)
	}
	p.done = true
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	delete(p.w.pending, p.rel)
	delete(p.w.lost, p.rel)
	return nil
}

func (p *pendingFile) drop(cause error) error {
	_ = p.temp.Close()
	_ = os.Remove(p.temp.Name())
	p.done, p.err = true, p.w.lose(p.rel, cause)
	return p.err
}

// lock is for Write and Close, which a caller may use from any goroutine, and late.
func (p *pendingFile) lock() (unlock func()) {
	p.w.ending.RLock()
	p.mu.Lock()
	return func() {
		p.mu.Unlock()
		p.w.ending.RUnlock()
	}
}

func (p *pendingFile) Write(data []byte) (int, error) {
	defer p.lock()()
	switch {
	case p.err != nil:
		return 0, p.err
	case p.done:
		return 0, fmt.Errorf("write %s: %w", p.rel, fs.ErrClosed)
	case p.w.reserve.released.Load():
		return 0, p.drop(syscall.ENOSPC)
	}
	n, err := p.temp.Write(data)
	if err != nil {
		return n, p.drop(err)
	}
	return n, nil
}

func (p *pendingFile) Close() error {
	defer p.lock()()
	if p.done {
		return p.err
	}
	return p.commit()
}

const reserveSize = 2 << 20

// reserve is disk space set aside so that verdicts can still be written and sealed on a full disk.
// Once it is released, logs and other bulky files are refused, lest they take it.
type reserve struct {
	path     string
	released atomic.Bool
}

// take sets aside as much as it can: a disk too small for it is for preflight to refuse.
func (r *reserve) take(path string) {
	r.path = path
	if file, err := createNew(path); err == nil {
		_, _ = file.Write(make([]byte, reserveSize))
		_ = file.Close()
	}
}

func (r *reserve) release() {
	r.released.Store(true)
	_ = os.Remove(r.path)
}
