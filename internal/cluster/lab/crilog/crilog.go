// Package crilog reads a container's log from the file that its runtime writes. A kubelet that follows a
// log asks the runtime for the container's status after every write, which costs more than the log itself.
package crilog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pollInterval = 250 * time.Millisecond
	// stampFormat is the kubelet's, which has a fixed width.
	stampFormat = "2006-01-02T15:04:05.000000000Z07:00"
)

// Open returns the log as a kubelet serves it with timestamps. With follow it ends once the runtime has closed the file.
func Open(ctx context.Context, path string, follow bool) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := hasWriter(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	var source io.Reader = file
	if follow {
		source = &follower{file: file, stopped: ctx.Done(), why: ctx.Err}
	}
	return &reader{Closer: file, records: bufio.NewReaderSize(source, 64<<10), follow: follow}, nil
}

// hasWriter asks for a read lease, which Linux grants only while no process has the file open for writing.
func hasWriter(file *os.File) (bool, error) {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if errors.Is(err, unix.EAGAIN) {
		return true, nil
	} else if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return false, os.NewSyscallError("fcntl", err)
}

// follower waits at the end of a file for as long as it may grow.
type follower struct {
	file    *os.File
	stopped <-chan struct{}
	why     func() error
}

func (f *follower) Read(p []byte) (int, error) {
	for {
		// Asked first, so that the last write cannot fall between the read and the answer.
		growing, err := hasWriter(f.file)
		if err != nil {
			return 0, err
		}
		if n, err := f.file.Read(p); !growing || !errors.Is(err, io.EOF) {
			return n, err
		}
		// All logs wake together.
		select {
		case <-time.After(time.Until(time.Now().Truncate(pollInterval).Add(pollInterval))):
		case <-f.stopped:
			return 0, f.why()
		}
	}
}

// reader turns records, each "TIME STREAM TAGS TEXT", into lines. The tag P marks a text that the next record continues.
type reader struct {
	io.Closer
	records *bufio.Reader
	follow  bool

	pending []byte
	midLine bool
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *reader) next() error {
	record, err := r.records.ReadBytes('\n')
	// Without follow, the runtime may be in the middle of the last record.
	if errors.Is(err, io.EOF) && len(record) > 0 && r.follow {
		return fmt.Errorf("the log ends within a record: %w", io.ErrUnexpectedEOF)
	} else if err != nil {
		return err
	}
	fields := bytes.SplitN(record, []byte(" "), 4)
	at, err := time.Parse(time.RFC3339Nano, string(fields[0]))
	if err != nil || len(fields) < 4 {
		return errors.New("the log has a record of an unknown form")
	}
	if r.pending = nil; !r.midLine {
		r.pending = append(at.UTC().AppendFormat(nil, stampFormat), ' ')
	}
	if r.midLine = bytes.HasPrefix(fields[2], []byte("P")); r.midLine {
		fields[3] = bytes.TrimSuffix(fields[3], []byte("\n"))
	}
	r.pending = append(r.pending, fields[3]...)
	return nil
}
