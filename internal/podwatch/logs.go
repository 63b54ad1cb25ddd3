package podwatch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/check"
)

const (
	// maxLog bounds one container's log. More than that is a gap.
	maxLog = 64 << 20
	// settle is how long the kubelet gets to report that a container has ended, after its log has.
	settle = 10 * time.Second
)

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxLog>>20)

// run is one run of a container. Its follower owns log and gap until followed is closed.
type run struct {
	check.Container
	ended, followed chan struct{}
	stop            context.CancelFunc

	exit    *corev1.ContainerStateTerminated
	endedAt time.Time
	tail    tail

	log *spool
	gap error
}

// follow reads a log until its container ends. A stream that breaks is read again from its start.
func (w *Watcher) follow(ctx context.Context, r *run) {
	defer close(r.followed)
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, settle) {
		hadEnded := isClosed(r.ended)
		w.fetch(ctx, r, true)
		if errors.Is(r.gap, errTooLarge) || hadEnded {
			return
		}
		wait := pause
		if r.gap == nil {
			wait = settle
		}
		select {
		case <-r.ended:
			if r.gap == nil {
				return
			}
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// fetch reads the log from its start, and keeps the result unless an earlier one holds more.
func (w *Watcher) fetch(ctx context.Context, r *run, follow bool) {
	got, err := w.read(ctx, r, follow)
	switch {
	case got == nil:
	case r.log == nil || got.extends(r.log):
		r.log.close()
		r.log = got
	default:
		got.close()
		if err == nil {
			err = errors.New("the node rotated it")
		}
	}
	r.gap = err
}

// read asks again if the container restarted meanwhile, since the API names a log only as the
// present or the previous one.
func (w *Watcher) read(ctx context.Context, r *run, follow bool) (*spool, error) {
	pods := w.conn.Clientset.CoreV1().Pods(r.Namespace)
	for _, previous := range []bool{false, true} {
		stream, openErr := pods.GetLogs(r.Pod, &corev1.PodLogOptions{
			Container: r.Name, Follow: follow && !previous, Previous: previous, Timestamps: true,
		}).Stream(ctx)
		pod, err := pods.Get(ctx, r.Pod, metav1.GetOptions{})
		replaced := err == nil && !r.names(pod, previous)
		switch {
		case openErr == nil && !replaced:
			defer stream.Close()
			return spoolLog(w.scratch, stream, r.tail.hear)
		case openErr == nil:
			_ = stream.Close()
		case !replaced:
			return nil, openErr
		}
	}
	return nil, errors.New("the node no longer has it")
}

// names says whether the pod's present, or previous, container is this run.
func (r *run) names(pod *corev1.Pod, previous bool) bool {
	for _, status := range statuses(pod) {
		if status.Name != r.Name || string(pod.UID) != r.PodUID {
			continue
		}
		if last := status.LastTerminationState.Terminated; previous {
			return last != nil && last.ContainerID == r.ID
		}
		return status.ContainerID == r.ID
	}
	return false
}

// spool is a log in a file without a name, so that no secret in it outlives the harness.
type spool struct {
	file  *os.File
	size  int64
	start []byte
}

func spoolLog(dir string, stream io.Reader, hear func(offset int64, part []byte)) (*spool, error) {
	file, err := os.CreateTemp(dir, "assay-log-")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file}
	if err := os.Remove(file.Name()); err != nil {
		return s, err
	}
	return s, s.fill(stream, hear)
}

// fill takes a line without a timestamp for what it is: an error that the kubelet could no longer
// send as a status.
func (s *spool) fill(stream io.Reader, hear func(offset int64, part []byte)) error {
	lines := bufio.NewReaderSize(stream, 64<<10)
	for atStart := true; ; {
		part, err := lines.ReadSlice('\n')
		if atStart && len(part) > 0 {
			stamp, _, _ := bytes.Cut(part, []byte(" "))
			if _, bad := time.Parse(time.RFC3339Nano, string(stamp)); bad != nil {
				return fmt.Errorf("the node answered %.200q", part)
			}
			if s.start == nil {
				s.start = bytes.Clone(stamp)
			}
		}
		if s.size+int64(len(part)) > maxLog {
			return errTooLarge
		}
		hear(s.size, part)
		n, writeErr := s.file.Write(part)
		s.size += int64(n)
		atStart = err == nil
		switch {
		case writeErr != nil:
			return writeErr
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

func (s *spool) extends(earlier *spool) bool {
	return earlier.size == 0 || (s.size >= earlier.size && bytes.Equal(s.start, earlier.start))
}

func (s *spool) close() {
	if s != nil {
		_ = s.file.Close()
	}
}
