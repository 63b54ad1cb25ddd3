package evidence

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// isTorn says whether a crash can have left line where a record with this previous was being written:
// the record's beginning, then NUL bytes if the file grew before its data reached the disk, then the
// line feed with which the next writer closed it.
func isTorn(line []byte, previous string) bool {
	line = bytes.TrimSuffix(line, []byte("\n"))
	written := bytes.TrimRight(line, "\x00")
	head := fmt.Appendf(nil, `{"formatVersion":%d,"previous":"%s"`, FormatVersion, previous)
	if rest, ok := bytes.CutPrefix(written, head); ok {
		return tornFields().Match(rest)
	}
	return len(line) > 0 && bytes.HasPrefix(head, written)
}

// tornFields matches each beginning of what follows previous in a record. To ask only for unfinished
// JSON would let a whole record pass as the value of a torn one.
var tornFields = sync.OnceValue(func() *regexp.Regexp {
	upTo := func(literal string) (pattern string) {
		for _, char := range literal {
			pattern += "(?:" + regexp.QuoteMeta(string(char)) + "|$)"
		}
		return pattern
	}
	text := upTo(`"`) + `(?:[^"\\\x00-\x1f]|\\.|\\$)*` + upTo(`"`)
	field := func(name string) string { return upTo(`,"`+name+`":`) + text }
	optional := func(pattern string) string { return "(?:" + pattern + ")?" }
	shared := field("id") + field("time") + optional(field("image"))
	start := upTo(`"start"`) + shared + optional(upTo(`,"scenarios":[`)+text+"(?:,"+text+")*"+upTo("]"))
	end := upTo(`"end"`) + shared + field("verdict") + optional(field("runSHA256")) + optional(field("reason"))
	return regexp.MustCompile("^" + upTo(`,"event":`) + "(?:" + start + "|" + end + ")" + upTo("}") + "$")
})

// foreignLine says what a line that Assay cannot have written most likely is.
func foreignLine(line []byte) string {
	begins := func(marks ...string) bool {
		for _, mark := range marks {
			if bytes.HasPrefix(line, []byte(mark)) {
				return true
			}
		}
		return false
	}
	text := strings.TrimSpace(string(line))
	switch {
	case begins("\x1f\x8b"):
		return "is compressed with gzip"
	case begins("PK\x03\x04"):
		return "is a zip archive"
	case begins("\xff\xfe", "\xfe\xff", "{\x00\"\x00", "\x00{\x00\""):
		return "is UTF-16 text, such as PowerShell writes"
	case begins("\xef\xbb\xbf"):
		return "begins with a byte order mark, such as an editor adds"
	case begins("version https://git-lfs"):
		return "is a Git LFS pointer, and not the file that it points to"
	case begins("<<<<<<<"):
		return "is the marker of a merge conflict"
	case strings.HasPrefix(text, "<"):
		return "is HTML or XML, such as the error page of a failed download"
	case bytes.ContainsRune(line, '\r'):
		return "has a carriage return, as when git or an editor converts line ends to CRLF"
	case text == "":
		return "is blank"
	}
	return fmt.Sprintf("is neither a record nor one that a crash tore at this place: %.40q", text)
}
