// Package secrets finds and redacts known secret values, and any PEM private key, in logs.
//
// A value is searched for as it is and in base64. URL and JSON escaping have too many spellings to
// list, so the log is unescaped instead, and searched again.
package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
)

const (
	// minLength is the shortest value that can be told from ordinary text.
	minLength = 8
	maxLength = 64 << 10
	// minLine is the shortest line of a multi-line value that counts as a leak on its own.
	minLine = 16
)

// UnknownKey is the Secret of a Finding that rests on a PEM private key header alone.
const UnknownKey = "a PEM private key"

// The encodings that a Finding names. Nested ones are joined by "+", innermost first.
const (
	encodingRaw    = "raw"
	encodingBase64 = "base64"
	encodingURL    = "url"
	encodingJSON   = "json"
)

// Finding is one leak. It never holds the value.
type Finding struct {
	Secret   string `json:"secret"`
	Encoding string `json:"encoding"`
	// Line counts from 1.
	Line int `json:"line"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s (%s) on line %d", f.Secret, f.Encoding, f.Line)
}

// Set is a growing set of named secrets. Its zero value is ready, and it is safe for concurrent use.
type Set struct {
	mu    sync.RWMutex
	index index
	added int
}

// Len returns how many values have been added.
func (s *Set) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.added
}

// Add makes value a secret called name. A name may have several values, as after a rotation.
//
// Of PEM text only the private numbers of its keys are secret, so certificates add nothing. Any
// other value too short to search for without false alarms is refused.
func (s *Set) Add(name string, value []byte) error {
	if len(value) > maxLength {
		return fmt.Errorf("secret %s has %d bytes, and at most %d can be searched for", name, len(value), maxLength)
	}
	parts, isPEM := keyParts(value)
	if !isPEM {
		value = bytes.TrimSpace(value)
		if len(value) < minLength {
			return fmt.Errorf("secret %s is shorter than %d bytes, too short to tell from ordinary text", name, minLength)
		}
		parts = textParts(value)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added++
	for _, p := range parts {
		s.index.add(needle{text: bytes.Clone(p.text), secret: name, encoding: encodingRaw, fragment: p.fragment})
		s.index.addBase64(name, p.text)
	}
	return nil
}

// part is a piece of a secret that gives it away. A fragment is cut from a longer base64 text.
type part struct {
	text     []byte
	fragment bool
}

func textParts(value []byte) []part {
	parts := []part{{text: value}}
	for line := range bytes.Lines(value) {
		line = bytes.TrimSpace(line)
		if len(line) >= minLine {
			parts = append(parts, part{text: line})
		}
		// A keyfile on one long line is apt to be logged cut short.
		if _, end := base64Run(line, 0, 0); end == len(line) && len(line) >= 128 {
			for tile := range slices.Chunk(line[:len(line)/32*32], 32) {
				parts = append(parts, part{text: tile, fragment: true})
			}
		}
	}
	return parts
}

// needle is a text to search for. Around a fragment, the whole base64 text is redacted.
type needle struct {
	text     []byte
	secret   string
	encoding string
	fragment bool
}

const filterBits = 20

// index finds thousands of needles in one pass, by their first eight bytes.
type index struct {
	filter   []uint64 // one bit a hashed prefix, which spares almost every map look-up
	byPrefix map[uint64][]needle
	longest  int
	hasSpace bool
}

func slot(prefix uint64) (word, bit uint64) {
	hash := prefix * 0x9e3779b97f4a7c15 >> (64 - filterBits)
	return hash / 64, 1 << (hash % 64)
}

func (x *index) add(n needle) {
	if x.byPrefix == nil {
		x.filter, x.byPrefix = make([]uint64, 1<<filterBits/64), map[uint64][]needle{}
	}
	prefix := binary.LittleEndian.Uint64(n.text)
	known := func(other needle) bool { return other.secret == n.secret && bytes.Equal(other.text, n.text) }
	if slices.ContainsFunc(x.byPrefix[prefix], known) {
		return
	}
	word, bit := slot(prefix)
	x.filter[word] |= bit
	x.byPrefix[prefix] = append(x.byPrefix[prefix], n)
	x.longest = max(x.longest, len(n.text))
	x.hasSpace = x.hasSpace || bytes.IndexByte(n.text, ' ') >= 0
}

// addBase64 adds, for each alphabet and alignment, the characters that depend on value alone.
func (x *index) addBase64(secret string, value []byte) {
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			text := alphabet.AppendEncode(nil, append(make([]byte, shift), value...))
			x.add(needle{text: charsOf(text, shift, shift+len(value)), secret: secret, encoding: encodingBase64, fragment: true})
		}
	}
}

// charsOf returns the characters of a base64 text that depend only on the bytes from start to end.
func charsOf(text []byte, start, end int) []byte { return text[(start*8+5)/6 : end*8/6] }

func (x *index) match(text []byte, hits []hit) []hit {
	if x.byPrefix == nil {
		return hits
	}
	var runStart, runEnd int
	for i := 0; i+minLength <= len(text); i++ {
		prefix := binary.LittleEndian.Uint64(text[i:])
		if word, bit := slot(prefix); x.filter[word]&bit == 0 {
			continue
		}
		for _, n := range x.byPrefix[prefix] {
			if !bytes.HasPrefix(text[i:], n.text) {
				continue
			}
			h := hit{start: i, end: i + len(n.text), secret: n.secret, encoding: n.encoding}
			if n.fragment {
				if h.end > runEnd {
					runStart, runEnd = base64Run(text, h.start, h.end)
				}
				h.start, h.end = runStart, runEnd
			}
			hits = append(hits, h)
		}
	}
	return hits
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// base64Run widens a span to the whole base64 text around it, padding included.
func base64Run(text []byte, start, end int) (int, int) {
	for start > 0 && isBase64(text[start-1]) {
		start--
	}
	for end < len(text) && isBase64(text[end]) {
		end++
	}
	for end < len(text) && text[end] == '=' {
		end++
	}
	return start, end
}
