package secrets

import (
	"bytes"
	"cmp"
	"slices"
)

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
