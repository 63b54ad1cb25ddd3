package cause

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// FenceRefusal is the answer, on a cluster of the user's, to an operator that writes elsewhere.
	FenceRefusal = "an operator under test may write only in the namespaces of its run"
	// cannotWatch is in controller-runtime's complaint about a controller's source.
	cannotWatch = "should be installed before calling Start"
	maxQuote    = 400
)

var (
	panicked = regexp.MustCompile(`^(panic: |fatal error: )`)
	// severe knows the levels of zap, logrus, slog, klog and mongod.
	severe  = regexp.MustCompile(`(?i:level"?[:=] ?"?(error|fatal|d?panic))|\b(ERROR|FATAL)\b|^[EF]\d{4} |"s":"[EF]"|^(?i:error|fatal)\b`)
	mild    = regexp.MustCompile(`(?i:level"?[:=] ?"?(info|debug|warn))|\b(INFO|DEBUG|WARN|WARNING)\b|^[IW]\d{4} |"s":"[IWD]`)
	trouble = regexp.MustCompile(`(?i)\b(error|fatal|failed|cannot|unable|invalid|unknown|unrecogni[sz]ed|denied|forbidden|no such|not (found|defined|set))\b`)
	// afterword is what mongod logs after the error that matters.
	afterword = regexp.MustCompile(`aborting after|"msg":"(Fatal assertion|Writing fatal message|Got signal)`)
	noMatch   = regexp.MustCompile(`no matches for kind \\*"(\w+)\\*"(?: in version \\*"([\w./-]+))?`)
	varying   = regexp.MustCompile(`[0-9a-f-]*\d[0-9a-f-]*`)
)

// line is a line of a container's log, with the time that the kubelet put before it.
type line struct {
	at   time.Time
	text string
}

// parse leaves out indented lines, which are those of a stack trace or a list of flags.
func parse(log string) (lines []line) {
	for text := range strings.Lines(log) {
		stamp, rest, _ := strings.Cut(text, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err == nil {
			text = rest
		}
		if text = strings.TrimRight(text, " \r\n"); text != "" && text[0] != ' ' && text[0] != '\t' {
			lines = append(lines, line{at, text})
		}
	}
	return lines
}

func (l line) isError() bool {
	if mild.MatchString(l.text[:min(len(l.text), 80)]) || afterword.MatchString(l.text) {
		return false
	}
	return severe.MatchString(l.text) || trouble.MatchString(l.text)
}

func lastLine(log string) string {
	if lines := parse(log); len(lines) > 0 {
		return lines[len(lines)-1].text
	}
	return ""
}

func lastError(log string) string {
	lines := parse(log)
	if i := slices.IndexFunc(lines, func(l line) bool { return panicked.MatchString(l.text) }); i >= 0 {
		return lines[i].text
	}
	for _, l := range slices.Backward(lines) {
		if l.isError() {
			return l.text
		}
	}
	return lastLine(log)
}

// LastError returns the line that best says why a program ended: its panic, its last error, or its last
// line. The log must have been redacted, since a secret that is cut short could no longer be found.
func LastError(log string) string { return brief(lastError(log)) }

// MostRepeated returns the error that a redacted log has most often since a moment, and how often.
func MostRepeated(log string, since time.Time) (quote string, times int) {
	counts := map[string]int{}
	for _, l := range parse(log) {
		if l.at.Before(since) || !l.isError() {
			continue
		}
		text := brief(l.text)
		kind := varying.ReplaceAllString(text, "")
		if counts[kind]++; counts[kind] >= times {
			quote, times = text, counts[kind]
		}
	}
	return quote, times
}

// Lacking says what the cluster denied a program whose log ends so, or nothing.
func Lacking(log string, defined []string) string {
	last := lastError(log)
	if strings.Contains(last, FenceRefusal) {
		return "the fence refused a write"
	}
	if lack := lackingKind(last, defined); lack != "" || panicked.MatchString(last) {
		return lack
	}
	// A manager that gives up on a source names only the time-out.
	if strings.Contains(last, "caches to sync") {
		for _, l := range slices.Backward(parse(log)) {
			if strings.Contains(l.text, cannotWatch) {
				return lackingKind(l.text, defined)
			}
		}
	}
	return ""
}

// lackingKind does not believe a complaint about a kind that is installed: an apiserver may be slow to list it.
func lackingKind(text string, defined []string) string {
	match := noMatch.FindStringSubmatch(text)
	if match == nil || slices.Contains(defined, match[1]) {
		return ""
	}
	return NoKind(match[1], match[2])
}

// NoKind says that the server lacks a kind. The version may be empty.
func NoKind(kind, version string) string {
	if version != "" {
		kind += " of " + version
	}
	return "the server lacks the kind " + kind
}

// brief keeps of a structured line its message and its error.
func brief(text string) string {
	var fields struct {
		Msg, Message, Error, Err string
		Attr                     json.RawMessage
	}
	start := strings.Index(text, `{"`)
	if start < 0 || json.Unmarshal([]byte(text[start:]), &fields) != nil {
		return shorten(text)
	}
	var attr struct{ Error string }
	_ = json.Unmarshal(fields.Attr, &attr) // any other attributes are shown as they are
	columns := strings.Split(strings.TrimSpace(text[:start]), "\t")
	message, detail := cmp.Or(fields.Msg, fields.Message, columns[len(columns)-1]), cmp.Or(fields.Error, fields.Err, attr.Error, string(fields.Attr))
	switch {
	case message != "" && detail != "":
		return shorten(message + ": " + detail)
	case start == 0 && message != "":
		return shorten(message)
	}
	return shorten(text)
}

// shorten keeps both ends, since a wrapped error has its root last.
func shorten(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= maxQuote {
		return string(runes)
	}
	return fmt.Sprintf("%s ... %s", string(runes[:maxQuote/2]), string(runes[len(runes)-maxQuote/2:]))
}
