package secrets

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	// Marker stands in the place of a secret.
	Marker = "[REDACTED]"
	// maxFindings bounds the findings kept for one secret. Redaction goes on past it.
	maxFindings = 100
	blockSize   = 512 << 10
	// maxExpansion is how many bytes of a log one byte of a secret may take once escaped.
	maxExpansion = 12
)

// Scan reads a log to its end and returns the leaks in it, in order, at most 100 for each secret.
// Its memory does not grow with the log or with its lines.
func (s *Set) Scan(log io.Reader) ([]Finding, error) { return s.Redact(io.Discard, log) }

// Redact is Scan that also copies the log to dst, with a marker in the place of each leak. It keeps
// every line break, so that the findings' line numbers hold for the copy.
func (s *Set) Redact(dst io.Writer, log io.Reader) ([]Finding, error) {
	return s.redact(dst, log, blockSize)
}

// RedactString returns text with a marker in the place of each leak.
func (s *Set) RedactString(text string) string {
	var redacted strings.Builder
	_, _ = s.Redact(&redacted, strings.NewReader(text)) // neither side can fail
	return redacted.String()
}

func (s *Set) redact(dst io.Writer, log io.Reader, block int) ([]Finding, error) {
	p := pass{out: bufio.NewWriter(dst), line: 1, reported: map[string]int{}, counts: map[string]int{}, seen: map[Finding]bool{}}
	var window bytes.Buffer
	for {
		// The window reaches so far past the block that a leak which starts in the block is whole.
		_, err := io.CopyN(&window, log, int64(block+s.reach()-window.Len()))
		text := window.Bytes()
		size := len(text)
		if err == nil {
			size = cutPoint(text[:block])
		}
		p.consume(text, size, s.find(text))
		window.Next(size)
		if errors.Is(err, io.EOF) {
			return p.findings, p.out.Flush()
		}
		if err != nil {
			return p.findings, errors.Join(err, p.out.Flush())
		}
	}
}

func (s *Set) reach() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return 2*maxKeyText + maxExpansion*s.index.longest
}

// cutPoint ends a block where no escape or base64 text is split, if its second half has such a place.
func cutPoint(block []byte) int {
	half := len(block) / 2
	for _, separators := range []string{"\n", " ,:"} {
		if i := bytes.LastIndexAny(block[half:], separators); i >= 0 {
			return half + i + 1
		}
	}
	return len(block)
}

// pass is the state of one scan. Its offsets count from the start of the current block.
type pass struct {
	out      *bufio.Writer // keeps its first error for Flush
	line     int
	written  int            // all before this offset has been copied or redacted
	reported map[string]int // for each secret, where its last finding ends
	counts   map[string]int
	seen     map[Finding]bool
	findings []Finding
}

var newline = []byte{'\n'}

// consume handles the first size bytes of text, and the hits that start in them.
func (p *pass) consume(text []byte, size int, hits []hit) {
	counted := 0
	for _, h := range hits {
		if h.start >= size {
			break
		}
		p.line += bytes.Count(text[counted:h.start], newline)
		counted = h.start
		p.report(h)
		p.blank(text, h)
	}
	p.line += bytes.Count(text[counted:size], newline)
	if p.written < size {
		_, _ = p.out.Write(text[p.written:size])
	}
	p.written = max(p.written-size, 0)
	for secret, end := range p.reported {
		p.reported[secret] = max(end-size, 0)
	}
}

func (p *pass) report(h hit) {
	// One leak is hit many times: whole and line by line, and again in each view.
	again := h.start < p.reported[h.secret]
	p.reported[h.secret] = max(p.reported[h.secret], h.end)
	finding := Finding{Secret: h.secret, Encoding: h.encoding, Line: p.line}
	if again || p.seen[finding] || p.counts[h.secret] == maxFindings {
		return
	}
	p.seen[finding] = true
	p.counts[h.secret]++
	p.findings = append(p.findings, finding)
}

func (p *pass) blank(text []byte, h hit) {
	if h.start >= p.written {
		_, _ = p.out.Write(text[p.written:h.start])
		_, _ = p.out.WriteString(Marker)
		p.written = h.start
	}
	if h.end > p.written {
		_, _ = p.out.Write(bytes.Repeat(newline, bytes.Count(text[p.written:h.end], newline)))
		p.written = h.end
	}
}

// maxNesting is how many escapings deep a secret is followed: a URL, in JSON, in a JSON log.
const maxNesting = 3

// hit is a span of text that gives a secret away.
type hit struct {
	start, end int
	secret     string
	encoding   string
}

// find returns the hits in text by their start. Of those that start together the longest comes
// first, and then the least disguised.
func (s *Set) find(text []byte) []hit {
	s.mu.RLock()
	defer s.mu.RUnlock()
	hits := s.match(text)
	hits = append(hits, through(lineWrapping, text, s.match)...)
	offset := 0
	for line := range bytes.Lines(text) {
		for _, h := range s.matchEscaped(line, maxNesting) {
			h.start, h.end = h.start+offset, h.end+offset
			hits = append(hits, h)
		}
		offset += len(line)
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return hits
}

func (s *Set) match(text []byte) []hit { return matchKeys(text, s.index.match(text, nil)) }

func (s *Set) matchEscaped(line []byte, depth int) []hit {
	if depth == 0 {
		return nil
	}
	deeper := func(text []byte) []hit { return append(s.match(text), s.matchEscaped(text, depth-1)...) }
	hits := through(jsonEscaping, line, deeper)
	// Nearly every line has a plus, in its time zone, so look only if a space could matter.
	if bytes.IndexByte(line, '+') >= 0 && (s.index.hasSpace || bytes.Contains(line, []byte("BEGIN+"))) {
		hits = append(hits, through(queryEscaping, line, deeper)...)
	}
	return append(hits, through(pathEscaping, line, deeper)...)
}

// through undoes an escaping, and returns what match then finds, as spans of text.
func through(e escaping, text []byte, match func([]byte) []hit) []hit {
	v, changed := e.undo(text)
	if !changed {
		return nil
	}
	var hits []hit
	for _, h := range match(v.text) {
		plain := v.text[h.start:h.end]
		h.start, h.end = v.source[h.start], v.source[h.end]
		switch {
		case e.name == "" || bytes.Equal(plain, text[h.start:h.end]):
		case h.encoding == encodingRaw:
			h.encoding = e.name
		default:
			h.encoding += "+" + e.name
		}
		hits = append(hits, h)
	}
	return hits
}
