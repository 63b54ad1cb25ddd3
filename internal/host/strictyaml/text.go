package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// plainText returns data as UTF-8 with LF line ends and no byte-order mark.
func plainText(data []byte) ([]byte, error) {
	text, err := ToUTF8(data)
	if err != nil {
		return nil, err
	}
	// Joining files leaves a mark at the start of each.
	for _, pair := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if bytes.Contains(text, []byte(pair[0])) {
			text = bytes.ReplaceAll(text, []byte(pair[0]), []byte(pair[1]))
		}
	}
	text = bytes.TrimLeft(text, byteOrderMark)
	for at, line := 0, 1; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && size == 1:
			return nil, fmt.Errorf("line %d is not UTF-8 (byte %#x); save the file as UTF-8", line, text[at])
		case r < ' ' && r != '\t':
			return nil, fmt.Errorf("line %d has the control character %U; remove it", line, r)
		}
		at += size
	}
	return text, nil
}

// ToUTF8 decodes a file that is UTF-16, and returns any other text as it is.
func ToUTF8(data []byte) ([]byte, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	var order unicode.Endianness
	switch {
	case starts("\x1f\x8b"), starts("PK\x03\x04"), starts("\x28\xb5\x2f\xfd"):
		return nil, errors.New("it is compressed; unpack it first")
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return nil, errors.New("it is UTF-32; save it as UTF-8")
	case len(data) < 2:
		return data, nil
	// Without a mark, the first character tells, since it is ASCII.
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		order = unicode.LittleEndian
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		order = unicode.BigEndian
	default:
		return data, nil
	}
	// The decoder replaces what is broken, so only encoding it again tells.
	utf16 := unicode.UTF16(order, unicode.IgnoreBOM)
	text, err := utf16.NewDecoder().Bytes(data)
	if again, _ := utf16.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, data) {
		return nil, errors.New("it starts as UTF-16 and does not go on so; save it as UTF-8")
	}
	return text, nil
}

// likelyCause names the first of the usual causes of a syntax error that are hard to see in an editor.
func likelyCause(text []byte) error {
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		switch content := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(content, "\t"):
			return fmt.Errorf("line %d is indented with a tab; use spaces", number)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d is a Markdown fence; remove it", number)
		case strings.HasPrefix(line, "<<<<<<< "):
			return fmt.Errorf("line %d starts a merge conflict; resolve it", number)
		case strings.HasPrefix(content, "//"), strings.HasPrefix(content, "/*"):
			return fmt.Errorf("line %d has a comment that neither YAML nor JSON knows; start it with #", number)
		case strings.ContainsRune(line, '\u00a0'):
			return fmt.Errorf("line %d has a no-break space (U+00A0); use a plain one", number)
		}
	}
	return nil
}
