package podwatch

import (
	"bytes"
	"sync"
)

// tailSize is how much of the end of each log can be read before Finish.
const tailSize = 128 << 10

// tail hears each byte of a log once, however often the log is read from its start.
type tail struct {
	tell func(text []byte)

	mu    sync.Mutex
	heard int64
	text  []byte
}

// hear takes the part of a log that starts at offset.
func (t *tail) hear(offset int64, part []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.heard - offset
	if known < 0 || known >= int64(len(part)) {
		return
	}
	part = part[known:]
	t.heard += int64(len(part))
	if t.text = append(t.text, part...); len(t.text) > 2*tailSize {
		t.text = bytes.Clone(lastLines(t.text, tailSize))
	}
	t.tell(part)
}

func (t *tail) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

func (t *tail) mentions(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Contains(t.text, []byte(text))
}

func (t *tail) last(size int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(lastLines(t.text, size))
}

// lastLines returns the whole lines within the last size bytes.
func lastLines(text []byte, size int) []byte {
	if len(text) > size {
		_, text, _ = bytes.Cut(text[len(text)-size-1:], []byte("\n"))
	}
	return text
}
