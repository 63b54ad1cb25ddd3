package secrets

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escaping is one way in which a log may disguise text.
type escaping struct {
	name string
	// starts holds the bytes with which an escape can begin.
	starts string
	// read decodes the escape at text[at:]. It returns the size 0 if there is none.
	read func(text []byte, at int) (decoded []byte, size int)
}

var (
	jsonEscaping  = escaping{encodingJSON, `\`, readBackslash}
	pathEscaping  = escaping{encodingURL, "%", readPercent}
	queryEscaping = escaping{encodingURL, "%+", readPercent}
	lineWrapping  = escaping{"", "\r\n", readWrap}
)

// view is a text with one escaping undone. Its byte i came from the offset source[i].
type view struct {
	text   []byte
	source []int
}

// undo returns the view of text, or false if there is nothing to undo.
func (e escaping) undo(text []byte) (view, bool) {
	var v view
	copied := 0
	copyTo := func(end int) {
		v.text = append(v.text, text[copied:end]...)
		for ; copied < end; copied++ {
			v.source = append(v.source, copied)
		}
	}
	for at := 0; ; {
		next := bytes.IndexAny(text[at:], e.starts)
		if next < 0 {
			break
		}
		at += next
		decoded, size := e.read(text, at)
		if size == 0 {
			at++
			continue
		}
		if v.text == nil {
			v = view{make([]byte, 0, len(text)), make([]int, 0, len(text)+1)}
		}
		copyTo(at)
		for _, b := range decoded {
			v.text, v.source = append(v.text, b), append(v.source, at)
		}
		at += size
		copied = at
	}
	if v.text == nil {
		return v, false
	}
	copyTo(len(text))
	v.source = append(v.source, len(text))
	return v, true
}

func readPercent(text []byte, at int) ([]byte, int) {
	if text[at] == '+' {
		return []byte{' '}, 1
	}
	return readHex(text[at:], "%", 1)
}

// readBackslash reads JSON's escapes, and the \x that Go's %q adds.
func readBackslash(text []byte, at int) ([]byte, int) {
	text = text[at:]
	if len(text) < 2 {
		return nil, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return []byte{"\"\\/\b\f\n\r\t"[i]}, 2
	}
	r, size := readUnit(text)
	if size == 0 {
		return readHex(text, `\x`, 1)
	}
	if low, more := readUnit(text[size:]); utf16.IsSurrogate(r) && utf16.IsSurrogate(low) {
		r, size = utf16.DecodeRune(r, low), size+more
	}
	return utf8.AppendRune(nil, r), size
}

func readUnit(text []byte) (rune, int) {
	unit, size := readHex(text, `\u`, 2)
	if size == 0 {
		return 0, 0
	}
	return rune(unit[0])<<8 | rune(unit[1]), size
}

func readHex(text []byte, prefix string, count int) ([]byte, int) {
	size := len(prefix) + 2*count
	if len(text) < size || string(text[:len(prefix)]) != prefix {
		return nil, 0
	}
	if decoded, err := hex.AppendDecode(nil, text[len(prefix):size]); err == nil {
		return decoded, size
	}
	return nil, 0
}

// minWrapWidth is the narrowest that common tools wrap base64.
const minWrapWidth = 60

// readWrap drops a line break that follows a full line of base64.
func readWrap(text []byte, at int) ([]byte, int) {
	if at < minWrapWidth || slices.ContainsFunc(text[at-minWrapWidth:at], func(c byte) bool { return !isBase64(c) }) {
		return nil, 0
	}
	if bytes.HasPrefix(text[at:], []byte("\r\n")) {
		return nil, 2
	}
	return nil, 1
}
